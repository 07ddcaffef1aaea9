#pragma once

#include "stot/core/backend.h"

namespace stot {

std::unique_ptr<Backend> make_reference_backend(const Measure& target, const Cost& cost);
std::unique_ptr<Backend> make_cpu_backend(const Measure& target, const Cost& cost, const Vector& row_centre);

/// The CPU back end, behind a screen and a far field where the target is large and of low dimension.
std::unique_ptr<Backend> make_spatial_backend(const Measure& target, const Cost& cost,
                                              const Vector& row_centre);
/// What those hold.
Index spatial_backend_bytes(Index targets, Index dimension);

/// Calls a user's cost on a tile, and refuses costs that are not finite.
void call_custom_cost(const Cost& cost, const Cost::PointsView& x, const Cost::PointsView& y,
                      Eigen::Ref<Matrix> costs);

/// The rounding of costs that are summed over `dimension` coordinates in float64.
Rounding float64_rounding(const Cost& cost, Index dimension, double epsilon, double largest_product);

}  // namespace stot
