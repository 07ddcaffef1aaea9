#include <algorithm>
#include <cmath>

#include "distance/self_transport.h"

namespace stot {
namespace {

/// The first solve is this much tighter than asked, which is all that a divergence above this share of the
/// value needs.
constexpr double kFirstTightening = 0.25;
constexpr double kValueRounding = 1e-15;
/// Its square is below the rounding.
constexpr double kLeastSelfTolerance = 1e-9;

/// Leaves what the earlier solves did not use of the caller's budgets.
void spend_budgets(Options& options, const Result& spent) {
  if (options.max_passes) *options.max_passes = std::max(1.0, *options.max_passes - spent.passes);
  if (options.max_samples) *options.max_samples = std::max<Index>(1, *options.max_samples - spent.samples);
  if (options.max_seconds) *options.max_seconds = std::max(1e-3, *options.max_seconds - spent.seconds);
}

CloudGradient debiased_gradient(const Cloud& cloud, const Slopes& cross, const Slopes& self) {
  return cloud_gradient(cloud, cross.gradient - self.gradient, cross.transform - self.transform);
}

/// The divergence is a difference of values, so the nearer the clouds, the more digits its terms need.
class Divergence {
 public:
  Divergence(const Cloud& x, const Cloud& y, const Cost& cost, double epsilon, const DistanceOptions& options)
      : x_(x),
        y_(y),
        problem_{view_cloud(x, "the source"), view_cloud(y, "the target"), cost, epsilon},
        solver_(options.solver),
        tolerance_(solver_.tolerance.value_or(1e-3)),
        x_to_x_(x, cost, epsilon, solver_.runtime),
        y_to_y_(y, cost, epsilon, solver_.runtime),
        forward_(y, cost, solver_.runtime, mean_point(x)) {}

  StopReason estimate();
  bool needs_refining() const { return share() < kFirstTightening; }
  /// Until a round of passes gains less than `accuracy` times the divergence.
  StopReason refine(double accuracy);
  double value() const;
  Gradients gradients();

 private:
  double difference() const { return cross_value_ - (x_to_x_.value() + y_to_y_.value()) / 2; }
  double scale() const { return std::abs(cross_value_) + problem_.epsilon; }
  double share() const { return std::abs(difference() / cross_value_); }
  /// The errors of the self terms are quadratic in this, and that of the gradient is relative to its size.
  double self_tolerance() const {
    return std::max(kLeastSelfTolerance, tolerance_ * std::sqrt(std::abs(difference()) / scale()));
  }
  bool converge_selves(double tolerance);
  Result solve_cross(double tolerance, std::optional<double> most_passes);
  void measure_cross();

  const Cloud& x_;
  const Cloud& y_;
  Problem problem_;
  Options solver_;
  double tolerance_;
  SelfTransport x_to_x_;
  SelfTransport y_to_y_;
  Sweeper forward_;
  double allowed_error_ = 0;
  Vector potential_;
  double cross_value_ = 0;
};

bool Divergence::converge_selves(double tolerance) {
  const bool first_converged = x_to_x_.converge(tolerance, allowed_error_);
  return y_to_y_.converge(tolerance, allowed_error_) && first_converged;
}

Result Divergence::solve_cross(double tolerance, std::optional<double> most_passes) {
  Options options = solver_;
  options.tolerance = tolerance;
  options.initial_potential = potential_;
  if (most_passes) options.max_passes = std::min(*most_passes, solver_.max_passes.value_or(*most_passes));
  Result result = solve(problem_, options);
  solver_.runtime.check_cancelled();
  spend_budgets(solver_, result);
  potential_ = result.potential;
  return result;
}

void Divergence::measure_cross() {
  forward_.set_potential(potential_, problem_.epsilon, allowed_error_);
  cross_value_ = x_.weights.dot(forward_.transform(x_.batch())) + y_.weights.dot(potential_);
}

StopReason Divergence::estimate() {
  const Result cross = solve_cross(kFirstTightening * tolerance_, std::nullopt);
  cross_value_ = cross.value.value_or(std::nan(""));
  if (!cross.value) return cross.stop_reason;
  allowed_error_ = tolerance_ * std::min(10 * problem_.epsilon, kFirstTightening * std::abs(cross_value_));
  return converge_selves(tolerance_) ? cross.stop_reason : StopReason::stalled;
}

StopReason Divergence::refine(double accuracy) {
  constexpr double kFirstRoundPasses = 5;
  // Between such clouds the plan is nearly diagonal, and what the first solve left in its slow modes would
  // outweigh the divergence for thousands of passes. The target's own potential has nothing there.
  const bool nearly_identical = share() < kFirstTightening * std::max(tolerance_, 1e-3);
  allowed_error_ = 0;
  if (!converge_selves(self_tolerance())) return StopReason::stalled;
  if (nearly_identical) potential_ = y_to_y_.potential();
  measure_cross();
  for (double passes = kFirstRoundPasses;; passes *= 2) {
    const bool is_last_of_budget = solver_.max_passes && *solver_.max_passes <= passes;
    const double before = cross_value_;
    const double tolerance = std::max(kValueRounding, tolerance_ * std::min(share(), kFirstTightening) / 2);
    const StopReason stop = solve_cross(tolerance, passes).stop_reason;
    measure_cross();
    if (!converge_selves(self_tolerance())) return StopReason::stalled;
    const bool is_certain = stop == StopReason::converged && tolerance <= tolerance_ * share();
    const bool is_out_of_budget = stop == StopReason::max_seconds || stop == StopReason::max_samples ||
                                  (stop == StopReason::max_passes && is_last_of_budget);
    if (is_out_of_budget) return stop;
    if (is_certain || !(cross_value_ - before > accuracy * std::abs(difference()) + kValueRounding * scale())) {
      return StopReason::converged;
    }
  }
}

double Divergence::value() const {
  if (std::isnan(cross_value_)) return cross_value_;
  // Rounding apart, a negative divergence is real: some costs do not give a positive definite kernel.
  return difference() < 0 && -difference() < 1e3 * kValueRounding * scale() ? 0 : difference();
}

Gradients Divergence::gradients() {
  forward_.set_potential(potential_, problem_.epsilon, allowed_error_);
  const Slopes of_source = transform_slopes(x_, forward_);
  Sweeper reverse(x_, problem_.cost, solver_.runtime, mean_point(y_));
  reverse.set_potential(of_source.transform, problem_.epsilon, allowed_error_);
  return {debiased_gradient(x_, of_source, x_to_x_.slopes(allowed_error_)),
          debiased_gradient(y_, transform_slopes(y_, reverse), y_to_y_.slopes(allowed_error_))};
}

}  // namespace

Distance sinkhorn_divergence(const Cloud& x, const Cloud& y, const Cost& cost, double epsilon,
                             const DistanceOptions& options) {
  if (are_equal(x, y)) return zero_distance(x, y, options);
  Divergence divergence(x, y, cost, epsilon, options);
  StopReason stop = divergence.estimate();
  if (stop == StopReason::converged && divergence.needs_refining()) {
    // The gradient's error is the root of the value's.
    const double tolerance = options.solver.tolerance.value_or(1e-3);
    stop = divergence.refine(tolerance * (options.gradients ? std::min(0.1, 10 * tolerance) : 0.1));
  }
  Distance found{.value = divergence.value(), .stop_reason = stop};
  if (options.gradients && !std::isnan(found.value)) found.gradients = divergence.gradients();
  return found;
}

}  // namespace stot
