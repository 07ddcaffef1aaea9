#pragma once

#include <optional>

#include "stot/experiments/command.h"
#include "stot/solvers/groups.h"

namespace stot {

/// nearest, paired, output, and the options of the distance and the runtime.
OptionTable comparison_options();

/// Compares groups as those options ask, and writes the output. No `second` means with one another.
Summary run_comparison(const Groups& first, const Groups* second, const Settings& settings,
                       const Context& context, const DistanceOptions& options);

}  // namespace stot
