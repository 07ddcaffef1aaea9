#pragma once

#include "stot/experiments/command.h"

namespace stot {

// One file each. registry.cpp lists them.
Command solve_command();
Command apply_command();
Command distance_command();
Command pairwise_command();
Command histograms_command();
Command wmd_command();
Command adapt_command();
Command recolor_command();
Command inspect_command();
Command generate_command();
Command experiment_command();
Command plot_command();
Command fit_command();
Command align_command();

}  // namespace stot
