#pragma once

#include <optional>
#include <string_view>

#include "stot/experiments/settings.h"

namespace stot {

/// Empty unless all of the text is one number.
std::optional<double> parse_real(std::string_view text);

/// The value that an option holds when it is given `value`. Throws an InputError if that does not fit.
Value fit_to_option(const OptionSpec& spec, Value value);

/// The typed value that text stands for. What stands for none stays text, which fit_to_option() refuses.
Value value_from_text(const OptionSpec& spec, std::string_view text);

}  // namespace stot
