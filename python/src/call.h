#pragma once

#include <atomic>
#include <functional>

#include "bindings.h"

namespace stot::python {

/// The Python side of a Context. Each member is None or a callable.
struct Observers {
  nb::object write_status;  ///< Takes the characters that draw the status line.
  nb::object on_step;       ///< Takes a dict of a solver step's figures.
};

/// Runs `job` without the GIL. Ctrl-C raises `cancel` meanwhile, and KeyboardInterrupt afterwards.
void run_released(std::atomic<bool>& cancel, const std::function<void()>& job);

/// The same for a job that takes a Context, on the number of threads that the settings give.
void run_observed(const Settings& settings, const Observers& observers,
                  const std::function<void(const Context&)>& job);

}  // namespace stot::python
