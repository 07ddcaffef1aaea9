#pragma once

#include "stot/core/image.h"
#include "stot/solvers/solve.h"

namespace stot {

struct RecolorOptions {
  /// For squared distances between colours in the unit cube. More gives smoother changes of colour.
  double epsilon = 0.004;
  double strength = 1;  ///< 0 leaves the image as it is, and 1 moves its colours all the way.
  Options solver;
};

struct Recoloured {
  Image image;    ///< With the original's size, depth and alpha. Grey only if both pictures are.
  Result result;  ///< Of the transport between the two colour histograms.
};

/// Gives `image` the distribution of colours of `palette`. Pixels count in proportion to their alpha.
Recoloured recolor(const Image& image, const Image& palette, const RecolorOptions& options = {});

}  // namespace stot
