#pragma once

#include "distance/parts.h"

namespace stot {

/// The transport of a cloud onto itself. Its potential is the fixed point f = T(f) of the c-transform,
/// whose derivative is minus the plan: relaxed steps converge in a few passes at any epsilon.
class SelfTransport {
 public:
  SelfTransport(const Measure& cloud, const Cost& cost, double epsilon, const Runtime& runtime)
      : cloud_(cloud),
        epsilon_(epsilon),
        sweeper_(cloud, cost, runtime),
        potential_(Vector::Zero(cloud.size())) {}

  /// Until the root mean square of log(mass / weight) is within `tolerance`, or at rounding level. Returns
  /// false if that takes too long.
  bool converge(double tolerance, double allowed_error);
  double value() const { return cloud_.weights.dot(potential_ + transform_); }
  Slopes slopes(double allowed_error);
  /// Nearer to the fixed point than the last iterate or its c-transform.
  Vector potential() const { return (potential_ + transform_) / 2; }

 private:
  double weighted_product(const Vector& u, const Vector& v) const {
    return cloud_.weights.dot(u.cwiseProduct(v));
  }

  const Measure& cloud_;
  double epsilon_;
  Sweeper sweeper_;
  Vector potential_;
  Vector transform_;
  double float64_error_ = std::numeric_limits<double>::infinity();
};

}  // namespace stot
