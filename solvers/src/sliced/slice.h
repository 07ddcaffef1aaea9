#pragma once

#include <span>

#include "stot/solvers/distance.h"

namespace stot::sliced {

/// One cloud's projection on one direction.
struct Shadow {
  std::span<double> positions;  ///< May be reordered.
  const Vector* weights;        ///< As given. Null if they are all one.
  // Filled if gradients are asked for.
  Vector position_gradient;
  Vector weight_gradient;
};

/// W_p^p on the line, by sorting.
double quantile_cost(Shadow& source, Shadow& target, double p, bool gradients);

/// The p-th power of `options.base` between two shadows, smoothed by the noise that `noise_key` fixes.
Distance measure_slice(Shadow& source, Shadow& target, const DistanceOptions& options,
                       std::uint64_t noise_key);

/// How many noisy copies of each point smoothing makes.
inline Index copies_of(Index rows, const DistanceOptions& options) {
  return options.smooth > 0 ? std::max<Index>(1, divide_up(options.smooth_samples, rows)) : 1;
}

}  // namespace stot::sliced
