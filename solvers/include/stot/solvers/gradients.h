#pragma once

#include "stot/core/problem.h"
#include "stot/core/result.h"
#include "stot/core/runtime.h"

namespace stot {

/// The derivatives of a number with respect to one cloud.
struct CloudGradient {
  Matrix points;
  /// With respect to the weights as they were given (ones if none were). Since weights are scaled to sum to
  /// one, it is orthogonal to them.
  Vector weights;
};

struct Gradients {
  CloudGradient source;
  CloudGradient target;
};

/// The gradients of a solved problem's value, as accurate as the solve's tolerance. The source must be
/// finite and the cost built in. Where the value has a kink, this is a subgradient.
Gradients value_gradients(const Problem& problem, const Result& result, const Runtime& runtime = {});

}  // namespace stot
