#pragma once

#include <cmath>
#include <limits>

#include "stot/core/cost.h"
#include "stot/core/source.h"

namespace stot {

/// KL penalties on the marginals, in the cost's units. An infinite one is a constraint.
struct Penalties {
  double source = std::numeric_limits<double>::infinity();
  double target = std::numeric_limits<double>::infinity();

  bool balanced() const { return std::isinf(source) && std::isinf(target); }
};

/// Minimise <C, P> + epsilon KL(P | a x b) over couplings P of the weights a and b, each scaled to sum to
/// one.
struct Problem {
  SourcePtr source;  ///< Finite or endless.
  SourcePtr target;  ///< Finite.
  Cost cost;
  double epsilon = 0;  ///< In the cost's units.
  Penalties unbalanced;
};

/// A problem whose costs are the rows of `costs`. Those rows' weights are the source's.
/// No target weights means equal ones.
Problem cost_matrix_problem(SourcePtr costs, Vector target_weights = {}, double epsilon = 0);

}  // namespace stot
