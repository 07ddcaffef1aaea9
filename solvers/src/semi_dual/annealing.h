#pragma once

#include "driver/archive.h"

namespace stot {

/// Leads epsilon down to the problem's along the path of optimal potentials.
///
/// Epsilon falls only when no target has far to go. A marginal error cannot tell that: it stays small
/// while a thin tail or a small cluster is thousands of epsilons off, which no step at a smaller epsilon
/// can mend. Where steps keep running into their limit, epsilon rises instead.
class Annealing {
 public:
  /// What a step from a measurement at the present epsilon says.
  struct Step {
    double marginal_error;
    double length;  ///< Its largest entry in units of epsilon, among the targets that matter.
    bool at_limit;  ///< See is_at_limit().
  };
  enum class Move { stay, rise, fall };

  Annealing() = default;
  /// Epsilon rises after `patience` steps in a row at their limit.
  Annealing(double epsilon, Index patience) : epsilon_(epsilon), patience_(patience) {}

  double epsilon() const { return epsilon_; }

  /// `potential` is where the step leads. After a fall, it is moved on along the path.
  Move observe(const Step& step, double final_epsilon, Vector& potential);

  void exchange(Archive archive);

 private:
  void rise(double factor);
  void fall(bool easy, double final_epsilon, Vector& potential);

  double epsilon_ = 0;
  Index patience_ = 1;
  Index steps_ = 0;
  Index steps_at_limit_ = 0;
  double fall_ = 2;
  double care_ = 1;  ///< Grows each time that epsilon has to rise again, and tightens the test for a fall.
  double earlier_epsilon_ = 0;  ///< Of the stage before, or 0.
  Vector earlier_potential_;
};

/// The largest entry of a step, among the targets whose weight is not negligible.
double step_length(const Vector& step, const Vector& weights);

/// True if some target has further to go than either part of a step can say.
bool is_at_limit(const Vector& sinkhorn_step, const Vector& correction, const Vector& weights);

}  // namespace stot
