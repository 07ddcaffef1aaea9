#pragma once

#include "stot/core/measure.h"
#include "stot/core/random.h"

namespace stot::testing {

inline Matrix normal_points(Index rows, Index dimension, std::uint64_t seed) {
  Matrix points(rows, dimension);
  Random(seed, 1).fill_normal({points.data(), static_cast<size_t>(points.size())});
  return points;
}

/// Log-normal weights that sum to one. A sigma of 0 makes them equal.
inline Vector lognormal_weights(Index rows, double sigma, std::uint64_t seed) {
  Random random(seed, 2);
  Vector weights(rows);
  for (double& weight : weights) weight = std::exp(sigma * random.normal());
  return weights / weights.sum();
}

inline Measure normal_measure(Index rows, Index dimension, std::uint64_t seed, double sigma = 0) {
  return {normal_points(rows, dimension, seed), lognormal_weights(rows, sigma, seed)};
}

}  // namespace stot::testing
