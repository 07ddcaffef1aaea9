#pragma once

#include <cstring>
#include <optional>

#include "storage/store.h"

namespace stot::reading {

template <typename Value>
Value load_unaligned(const void* in) {
  Value value;
  std::memcpy(&value, in, sizeof value);
  return value;
}

/// How stored numbers become doubles.
struct NumberType {
  /// `in_stride` counts bytes, `out_stride` doubles.
  using Converter =
      std::function<void(const std::byte* in, Index in_stride, double* out, Index out_stride, Index count)>;

  std::string name;
  Index size = 0;
  bool fits_float32 = false;
  Converter convert;
};

enum class NumberKind { signed_integer, unsigned_integer, floating };

/// Integers of 1, 2, 4 and 8 bytes, and IEEE floats of 2, 4 and 8. Empty for other sizes.
std::optional<NumberType> number_type(NumberKind kind, Index size, bool big_endian);

NumberType native_double();

}  // namespace stot::reading
