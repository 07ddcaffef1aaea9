#pragma once

#include "stot/solvers/distance.h"

namespace stot {

/// The mean, over random directions, of the p-th power of the `base` divergence between the clouds'
/// projections: the sliced distance before its root, with its standard error and gradients.
///
/// It reads p, projections, base, smooth, smooth_samples, gradients, and what the base reads. distance()
/// checks those options and takes the root. Both sources are streamed, and must be finite.
Distance sliced_power(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options);

}  // namespace stot
