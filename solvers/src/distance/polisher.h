#pragma once

#include <deque>

#include "apply/sweeper.h"

namespace stot {

/// Climbs the last stretch of the semi-dual by L-BFGS in float64, one pass a step. Unlike solve(), it
/// answers for the value alone, which has all its digits long before the marginals or the bounds do.
class Polisher {
 public:
  /// Takes one pass.
  Polisher(const Measure& source, Sweeper& sweeper, double epsilon, const Vector& potential);

  void step();
  /// What the last third of the steps gained: an estimate of what is left. Infinite at first.
  double recent_gain() const;
  double value() const { return here_.value; }
  const Vector& potential() const { return here_.potential; }

 private:
  struct Point {
    Vector potential;
    Vector gradient;
    double value = 0;
    double rounding = 0;
  };
  struct Secant {
    Vector step;
    Vector fall;  ///< Of the gradient.
  };

  Point measure(Vector potential);
  Vector direction() const;

  const Measure& source_;
  Sweeper& sweeper_;
  double epsilon_;
  Vector sinkhorn_scale_;  ///< Times the gradient, it is Sinkhorn's step.
  double radius_;
  Point here_;
  std::deque<Secant> secants_;
  std::vector<double> gains_;
};

}  // namespace stot
