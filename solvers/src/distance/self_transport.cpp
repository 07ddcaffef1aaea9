#include "distance/self_transport.h"

#include <algorithm>
#include <cmath>

namespace stot {

bool SelfTransport::converge(double tolerance, double allowed_error) {
  constexpr int kMostPasses = 1000;
  constexpr double kRounding = 1e-14;
  constexpr double kLongestRelaxation = 0.9;
  if (float64_error_ <= tolerance * epsilon_) return true;
  if (transform_.size() > 0) potential_ = potential();
  double relaxation = 0.5;
  double least_error = std::numeric_limits<double>::infinity();
  int setbacks = 0;
  Vector last_residual;
  for (int pass = 1;; ++pass) {
    sweeper_.set_potential(potential_, epsilon_, allowed_error);
    transform_ = sweeper_.transform(cloud_.batch());
    const Vector residual = transform_ - potential_;
    const double error = std::sqrt(weighted_product(residual, residual));
    if (allowed_error == 0) float64_error_ = error;
    if (error <= tolerance * epsilon_ + kRounding * cloud_.weights.dot(transform_.cwiseAbs())) return true;
    if (error >= least_error && ++setbacks > 2) {
      if (allowed_error == 0) return error <= std::sqrt(kRounding) * epsilon_;
      allowed_error = setbacks = 0;
    }
    if (pass == kMostPasses) return false;
    least_error = std::min(least_error, error);
    if (pass > 1) {
      // The secant's estimate of 1 / (1 + the plan's eigenvalue).
      const Vector change = last_residual - residual;
      relaxation *= weighted_product(last_residual, change) / weighted_product(change, change);
      relaxation = relaxation > 0.5 ? std::min(relaxation, kLongestRelaxation) : 0.5;
    }
    potential_ += relaxation * residual;
    last_residual = residual;
  }
}

Slopes SelfTransport::slopes(double allowed_error) {
  sweeper_.set_potential(potential(), epsilon_, allowed_error);
  return transform_slopes(cloud_, sweeper_);
}

}  // namespace stot
