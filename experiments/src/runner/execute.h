#pragma once

#include <set>

#include "runner/tracer.h"

namespace stot {

/// Carries out one job. `settings` are its command's, with the data in place, and `pictures` the kinds of
/// figure that it must leave arrays for. Throws Interrupted rather than return a part.
Outcome execute(const Job& job, const Settings& settings, const Reference& reference,
                const std::set<std::string>& pictures, const Context& context);

/// The figure that a command exists to compute, which gaps refer to.
double headline_figure(const Row& result);

/// The columns that a solve's result can have.
Words solve_result_columns();

}  // namespace stot
