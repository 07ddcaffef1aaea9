#pragma once

#include "stot/experiments/settings.h"
#include "stot/io/open.h"

namespace stot {

/// The selectors under `prefix`, without the weights and labels that are already in memory.
Selectors make_selectors(const Settings& settings, std::string_view prefix);

/// The weights that the option `name` names or holds. Empty if it has no value.
Vector open_weights(const Settings& settings, std::string_view name, const Runtime& runtime);

/// Refuses any selector under `prefix` that was given and is not among `allowed`.
void refuse_selectors(const Settings& settings, std::string_view prefix, const Words& allowed,
                      std::string_view reason);

}  // namespace stot
