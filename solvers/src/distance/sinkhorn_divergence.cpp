#include <algorithm>
#include <cmath>

#include "apply/extra_passes.h"
#include "distance/polisher.h"
#include "distance/self_transport.h"

namespace stot {
namespace {

/// The first solve is this much tighter than asked, which is all that a divergence above this share of the
/// value needs.
constexpr double kFirstTightening = 0.25;
constexpr double kValueRounding = 1e-15;
/// Its square is below the rounding.
constexpr double kLeastSelfTolerance = 1e-9;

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
  /// Until further passes gain less than `accuracy` times the divergence.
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
  StopReason polish(const Vector& start, double accuracy);

  const Cloud& x_;
  const Cloud& y_;
  Problem problem_;
  const Options& solver_;
  double tolerance_;
  SelfTransport x_to_x_;
  SelfTransport y_to_y_;
  Sweeper forward_;
  double allowed_error_ = 0;
  Result cross_;  ///< Of the first solve.
  Vector potential_;
  double cross_value_ = 0;
};

bool Divergence::converge_selves(double tolerance) {
  const bool first_converged = x_to_x_.converge(tolerance, allowed_error_);
  return y_to_y_.converge(tolerance, allowed_error_) && first_converged;
}

StopReason Divergence::estimate() {
  Options first = solver_;
  first.tolerance = kFirstTightening * tolerance_;
  cross_ = solve(problem_, first);
  solver_.runtime.check_cancelled();
  potential_ = cross_.potential;
  cross_value_ = cross_.value.value_or(std::nan(""));
  if (!cross_.value) return cross_.stop_reason;
  allowed_error_ = tolerance_ * std::min(10 * problem_.epsilon, kFirstTightening * std::abs(cross_value_));
  return converge_selves(tolerance_) ? cross_.stop_reason : StopReason::stalled;
}

StopReason Divergence::polish(const Vector& start, double accuracy) {
  constexpr int kMostPasses = 10000;
  ExtraPasses passes(solver_, cross_, x_.size());
  Polisher polisher(x_, forward_, problem_.epsilon, start);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    passes.charge();
    potential_ = polisher.potential();
    cross_value_ = polisher.value();
    if (polisher.recent_gain() <= accuracy * std::abs(difference()) + kValueRounding * scale() / 10) {
      return converge_selves(self_tolerance()) ? StopReason::converged : StopReason::stalled;
    }
    if (const auto stop = passes.spent()) return *stop;
    polisher.step();
  }
  return StopReason::stalled;
}

StopReason Divergence::refine(double accuracy) {
  const bool nearly_identical = share() < kFirstTightening * std::max(tolerance_, 1e-3);
  allowed_error_ = 0;
  if (!converge_selves(self_tolerance())) return StopReason::stalled;
  if (nearly_identical) {
    // The plan is nearly diagonal, and what the first solve left in its slow modes may outweigh the
    // divergence. The target's own potential has nothing there, but it misses mass that must travel far.
    const StopReason stop = polish(y_to_y_.potential(), accuracy);
    const double first_value = Polisher(x_, forward_, problem_.epsilon, cross_.potential).value();
    const double allowed = accuracy * std::abs(difference()) + 10 * kValueRounding * scale();
    if (stop != StopReason::converged || first_value <= cross_value_ + allowed) return stop;
  }
  return polish(cross_.potential, accuracy);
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
