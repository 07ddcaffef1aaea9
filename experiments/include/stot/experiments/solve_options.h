#pragma once

#include "stot/experiments/command.h"

namespace stot {

/// seed, threads, memory, device.
OptionTable runtime_options();
/// cost, epsilon, unbalanced.
OptionTable problem_options();
/// method, textbook, step, batch, tol, max-passes, max-samples, max-seconds, init.
OptionTable method_options();

// These read whichever of the options the settings' table has; the others keep the library's defaults.

Runtime make_runtime(const Settings& settings, const Context& context = {});

Penalties make_penalties(const Settings& settings);

/// Resolves epsilon = "auto" from the data, and notes its choice.
Problem make_problem(SourcePtr source, SourcePtr target, const Settings& settings,
                     const Context& context = {});

/// The same for the data options "source" and "target" with their selectors, or "cost-matrix".
Problem make_problem(const Settings& settings, const Context& context = {});

/// With the runtime, and an on_progress that feeds the context, which must outlive the options.
Options make_options(const Settings& settings, const Context& context);

/// A solved problem.
struct Solution {
  Problem problem;
  Result result;
};

/// All of `stot solve`, checkpoint and output file included, for find_command("solve")'s settings. An
/// `initial_potential` stands in for the option "init".
Solution solve_from_settings(const Settings& settings, const Context& context = {},
                             const Vector& initial_potential = {});

}  // namespace stot
