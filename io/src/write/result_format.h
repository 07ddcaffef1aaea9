#pragma once

#include <array>
#include <utility>

#include "stot/core/result.h"

namespace stot::result_format {

constexpr Index kVersion = 1;

/// Attributes that are NaN where the figure is empty.
constexpr std::array<std::pair<const char*, std::optional<double> Result::*>, 6> kFigures = {{
    {"value", &Result::value},
    {"transport_cost", &Result::transport_cost},
    {"lower_bound", &Result::lower_bound},
    {"upper_bound", &Result::upper_bound},
    {"value_stderr", &Result::value_stderr},
    {"marginal_error", &Result::marginal_error},
}};

/// By Cost::Kind.
constexpr std::array<const char*, 3> kCostKinds = {"built_in", "matrix", "custom"};

}  // namespace stot::result_format
