#pragma once

#include <cstdint>
#include <vector>

#include "stot/core/types.h"

namespace stot {

/// An upright picture: pixels row by row from the top left, with their channels side by side.
struct Image {
  Index width = 0;
  Index height = 0;
  int channels = 3;  ///< 1: grey. 2: grey and alpha. 3: RGB. 4: RGB and alpha.
  int depth = 8;     ///< Bits per sample: 8, or 16 with the high byte first.
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> colour_profile;  ///< ICC. Empty means sRGB.

  Index pixels() const { return width * height; }
  bool has_alpha() const { return channels % 2 == 0; }
  bool is_grey() const { return channels < 3; }
  Index pixel_bytes() const { return channels * depth / 8; }
  Index row_bytes() const { return width * pixel_bytes(); }
};

}  // namespace stot
