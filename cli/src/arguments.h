#pragma once

#include <optional>

#include "stot/experiments/command.h"

namespace stot::cli {

struct Invocation {
  const Command* command;
  Settings settings;
  bool json = false;
  bool quiet = false;
};

/// Empty if the arguments asked for help or the version, which is then printed. Bad usage is an InputError.
std::optional<Invocation> parse_arguments(int argc, const char* const* argv);

}  // namespace stot::cli
