#pragma once

#include "apply/sweeper.h"
#include "stot/solvers/distance.h"

namespace stot {

/// Throws an InputError for an impossible request.
void check_distance_options(const DistanceOptions& options);
/// The cost to transport with, and the power p of a distance that it is.
std::pair<Cost, double> powered_cost(const DistanceOptions& options);

// Each of these gives its kind's value before the last root.

Distance sinkhorn_divergence(const Cloud& x, const Cloud& y, const Cost& cost, double epsilon,
                             const DistanceOptions& options);
/// No bandwidth means the energy kernel.
Distance squared_mmd(const Cloud& x, const Cloud& y, std::optional<double> bandwidth,
                     const DistanceOptions& options);
Distance squared_bures(const SourcePtr& x, const SourcePtr& y, const DistanceOptions& options);

/// The mean of `measure` over noisy copies of the clouds, or just `measure` if options.smooth is 0.
Distance smoothed(const Cloud& x, const Cloud& y, const DistanceOptions& options,
                  const std::function<Distance(const Cloud&, const Cloud&)>& measure);

/// The median distance between distinct points in a sample of both clouds.
double median_distance(const Measure& x, const Measure& y);

bool are_equal(const Measure& x, const Measure& y);
/// The distance between equal clouds.
Distance zero_distance(const Measure& x, const Measure& y, const DistanceOptions& options);
void scale_gradients(Gradients& gradients, double factor);

/// Per row: the c-transform, and the shares' mixture of the cost's gradients, which is the c-transform's own.
struct Slopes {
  Vector transform;
  Matrix gradient;
};

Slopes transform_slopes(const Measure& rows, Sweeper& sweeper);

/// From the derivatives in each point per unit of its mass, and in each normalised weight.
CloudGradient cloud_gradient(const Cloud& cloud, Matrix per_unit_mass, const Vector& by_weight);

}  // namespace stot
