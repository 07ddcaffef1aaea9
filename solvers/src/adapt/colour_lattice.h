#pragma once

#include <vector>

#include "stot/core/image.h"
#include "stot/core/measure.h"
#include "stot/core/runtime.h"

namespace stot {

/// A picture's colours on a lattice over the RGB cube. Each pixel is shared among the four corners of its
/// tetrahedron, and takes its change of colour from them in the same shares, so a change is continuous in the
/// colour, moves the mean exactly, and leaves greys among greys.
struct ColourHistogram {
  Measure colours;           ///< The mean colour and the mass at each node in use.
  std::vector<Index> nodes;  ///< Their places in the lattice.
};

/// `role` is for messages.
ColourHistogram colour_histogram(const Image& image, const char* role, const Runtime& runtime);

/// The picture with `shifts`, one row per node in use, added to its colours.
Image shift_colours(const Image& image, const ColourHistogram& histogram, const Matrix& shifts, bool grey,
                    const Runtime& runtime);

}  // namespace stot
