#pragma once

#include <vector>

#include "stot/core/source.h"

namespace stot {

// Endless sources. Row i depends only on the seed and i.

struct Gaussian {
  Vector mean;
  Matrix covariance;  ///< Positive semi-definite. Empty means the identity.
  double weight = 1;  ///< Its share in a mixture.
};

SourcePtr gaussian_sampler(Index dimension, std::uint64_t seed);  ///< Standard normal.
SourcePtr uniform_sampler(Index dimension, std::uint64_t seed);   ///< The unit cube.
SourcePtr mixture_sampler(const std::vector<Gaussian>& components, std::uint64_t seed);

/// A finite source: a range of another source's rows.
SourcePtr take_rows(SourcePtr source, RowRange rows);

}  // namespace stot
