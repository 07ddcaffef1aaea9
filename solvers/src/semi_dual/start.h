#pragma once

#include "semi_dual/semi_dual.h"

namespace stot {

/// Where a solve begins.
struct Start {
  Vector potential;
  /// How far a typical pair's reduced cost lies above its row's best. Outliers do not move it.
  double spread = 0;
  bool given = false;  ///< The potential is the user's.
};

/// The user's potential, or else one that undoes the shift between the clouds.
Start find_start(SemiDual& problem);

/// The potential of a textbook method: the user's, or zero.
Vector textbook_start(SemiDual& problem);

/// Annealing goes on once the marginal error is below this.
constexpr double kAnnealBelow = 0.6;
/// A first marginal error above this puts nearly all mass on a few targets: the start is far off, and
/// annealing must begin kLostRaise times higher.
constexpr double kLostAbove = 1.5;
constexpr double kLostRaise = 8;

/// The epsilon at which annealing begins.
double first_epsilon(const Start& start, double final_epsilon);

/// The next epsilon on the way down.
double halve_epsilon(double epsilon, double final_epsilon);

}  // namespace stot
