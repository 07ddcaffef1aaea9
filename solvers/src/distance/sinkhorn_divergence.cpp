#include <algorithm>
#include <cmath>

#include "distance/self_transport.h"

namespace stot {
namespace {

/// The first solve is this much tighter than asked, which is all that a divergence above this share of the
/// value needs.
constexpr double kFirstTightening = 0.25;
/// The value's error is quadratic in the marginal's, so here it is below float64's rounding.
constexpr double kLeastDivergenceTolerance = 1e-9;

/// Leaves what the earlier solves did not use of the caller's budgets.
void spend_budgets(Options& options, const Result& spent) {
  if (options.max_passes) *options.max_passes = std::max(1.0, *options.max_passes - spent.passes);
  if (options.max_samples) *options.max_samples = std::max<Index>(1, *options.max_samples - spent.samples);
  if (options.max_seconds) *options.max_seconds = std::max(1e-3, *options.max_seconds - spent.seconds);
}

CloudGradient debiased_gradient(const Cloud& cloud, const Slopes& cross, const Slopes& self) {
  return cloud_gradient(cloud, cross.gradient - self.gradient, cross.transform - self.transform);
}

}  // namespace

Distance sinkhorn_divergence(const Cloud& x, const Cloud& y, const Cost& cost, double epsilon,
                             const DistanceOptions& options) {
  if (are_equal(x, y)) return zero_distance(x, y, options);
  const Runtime& runtime = options.solver.runtime;
  const Problem problem{view_cloud(x, "the source"), view_cloud(y, "the target"), cost, epsilon};
  const double tolerance = options.solver.tolerance.value_or(1e-3);
  SelfTransport x_to_x(x, cost, epsilon, runtime);
  SelfTransport y_to_y(y, cost, epsilon, runtime);
  Sweeper forward(y, cost, runtime, mean_point(x));
  Options solver = options.solver;
  solver.tolerance = tolerance * kFirstTightening;

  // The divergence is a difference, so the nearer the clouds, the more digits its terms need. The errors of
  // the terms, and of the gradient relative to its size, shrink fast enough if the tolerance follows the
  // root.
  Distance found;
  double allowed_error = 0;
  for (bool first = true;; first = false) {
    const Result cross = solve(problem, solver);
    runtime.check_cancelled();
    if (!cross.value) return {.value = std::nan(""), .stop_reason = cross.stop_reason};
    double cross_value = *cross.value;
    allowed_error = first ? std::min(10 * tolerance * epsilon, *solver.tolerance * std::abs(cross_value)) : 0;
    const double self_tolerance = *solver.tolerance / kFirstTightening;
    const bool x_converged = x_to_x.converge(self_tolerance, allowed_error);
    const bool y_converged = y_to_y.converge(self_tolerance, allowed_error);
    forward.set_potential(cross.potential, epsilon, allowed_error);
    if (!first) cross_value = x.weights.dot(forward.transform(x.batch())) + y.weights.dot(cross.potential);
    found.value = cross_value - (x_to_x.value() + y_to_y.value()) / 2;
    found.stop_reason = x_converged && y_converged ? cross.stop_reason : StopReason::stalled;

    const double share = std::abs(found.value / cross_value);
    if (found.stop_reason != StopReason::converged || (first && share >= kFirstTightening)) break;
    const double needed =
        std::max(kLeastDivergenceTolerance, kFirstTightening * tolerance * std::sqrt(share));
    if (!first && !(needed < *solver.tolerance / 4)) break;
    solver.tolerance = std::min(needed, *solver.tolerance);
    solver.initial_potential = cross.potential;
    spend_budgets(solver, cross);
  }
  // Rounding apart, a negative divergence is real: some costs do not give a positive definite kernel.
  if (found.value < 0 && -found.value < 1e-12 * (std::abs(x_to_x.value()) + epsilon)) found.value = 0;
  if (!options.gradients) return found;

  const Slopes of_source = transform_slopes(x, forward);
  Sweeper reverse(x, cost, runtime, mean_point(y));
  reverse.set_potential(of_source.transform, epsilon, allowed_error);
  found.gradients = {debiased_gradient(x, of_source, x_to_x.slopes(allowed_error)),
                     debiased_gradient(y, transform_slopes(y, reverse), y_to_y.slopes(allowed_error))};
  return found;
}

}  // namespace stot
