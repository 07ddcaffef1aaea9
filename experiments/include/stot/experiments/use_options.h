#pragma once

#include "stot/experiments/command.h"
#include "stot/solvers/adapt.h"
#include "stot/solvers/distance.h"

namespace stot {

// The make functions also read whichever method and runtime options the settings' table has. The context
// must outlive what they return.

/// kind, p, cost, epsilon, kernel, bandwidth, projections, base, smooth, smooth-samples, smooth-draws.
OptionTable distance_options();
DistanceOptions make_distance_options(const Settings& settings, const Context& context);

/// cost, epsilon, unbalanced, class-regularisation.
OptionTable adapt_options();
AdaptOptions make_adapt_options(const Settings& settings, const Context& context);

/// method, tol and the budgets: what a command that solves on the way lets its user set.
OptionTable inner_solve_options();

}  // namespace stot
