#pragma once

#include <string>

#include "stot/experiments/command.h"

namespace stot::cli {

/// --json and --quiet, which every command has.
OptionTable output_options();

std::string overview();
std::string help_for(const Command& command);

}  // namespace stot::cli
