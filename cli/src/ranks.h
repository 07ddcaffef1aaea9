#pragma once

#include "arguments.h"
#include "stot/core/communicator.h"

namespace stot::cli {

/// parse_arguments(), with one rank printing any help. Empty on a rank that has nothing to do.
std::optional<Invocation> parse_on_ranks(int argc, const char* const* argv, Communicator& ranks);

/// run_command(), on all ranks if the command shares its work. Only rank 0's summary counts.
Summary run_on_ranks(const Invocation& invocation, Context context, Communicator& ranks);

}  // namespace stot::cli
