#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "stot/core/runtime.h"
#include "stot/experiments/settings.h"

namespace stot {

/// columns, transpose, sample-axes, rows, where, weights, labels and so on, each after `prefix`, which is
/// empty or such as "source-".
OptionTable selector_options(std::string_view prefix = {});

/// A required positional of type data.
OptionSpec data_argument(std::string name, std::string help);

/// Opens the data option `name` with the selectors under `prefix`: a file, a glob of shards, a source that
/// is already made, or "@gaussian" or "@uniform", which take `dimension` and the runtime's seed.
/// A "target" with the columns of the "source" is read in the source's order.
SourcePtr open_input(const Settings& settings, std::string_view name, std::string_view prefix,
                     const Runtime& runtime, Index dimension = 0);

/// The same, where a table that has just the columns `order` is read in that order.
SourcePtr open_input_in_order(const Settings& settings, std::string_view name, std::string_view prefix,
                              const Runtime& runtime, Words order, Index dimension = 0);

/// The names of the coordinates of the "source", or else of the "target". Empty if they have none.
Words cloud_columns(const Settings& settings);

/// The data options "source" and "target" with their selectors. An endless source takes the target's
/// dimension.
std::pair<SourcePtr, SourcePtr> open_clouds(const Settings& settings, const Runtime& runtime);

/// The labels of the rows that open_input() gives, from the selector `prefix` + "labels". Empty if none.
Words open_labels(const Settings& settings, std::string_view name, std::string_view prefix,
                  const Runtime& runtime);

}  // namespace stot
