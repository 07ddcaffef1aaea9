#pragma once

#include "driver/method.h"

namespace stot {

/// Steps a method until it converges, stalls, spends a budget or is cancelled. Keeps the trace, calls
/// the callback, and resumes and saves checkpoints.
Result drive(Task& task, Method& method, const std::string& method_name);

}  // namespace stot
