#pragma once

#include "semi_dual/semi_dual.h"

namespace stot {

/// What is proved about a measured potential.
///
/// The semi-dual is a lower bound. The plan has exact rows; taking each target's surplus off it, and
/// sharing that among the deficits independently of the rows, makes it feasible. Its objective is the
/// upper bound.
struct Certificate {
  double value = 0;  ///< At the potential that the user gets.
  double marginal_error = 0;
  double gap =
      std::numeric_limits<double>::infinity();  ///< The upper bound minus the value, before rounding.
  bool swept = false;

  void exchange(Archive archive);
};

/// From the measurement alone, with the moved mass priced as if it all came from the dearest row.
Certificate certify_roughly(SemiDual& problem, const Measurement& at);

/// With one more pass, which prices the moved mass exactly. For balanced problems.
Certificate certify_by_sweep(SemiDual& problem, const Measurement& at);

}  // namespace stot
