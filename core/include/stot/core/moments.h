#pragma once

#include "stot/core/cost.h"

namespace stot {

/// True for an inner product plus squared lengths, whose mean over a cloud follows from two moments.
bool is_bilinear(const Cost& cost);

/// Each row's mean cost to the points, for a bilinear cost and weights that sum to one.
Vector mean_costs_by_moments(const Cost& cost, const Cost::PointsView& rows, const Cost::PointsView& points,
                             const Vector& weights);

}  // namespace stot
