#pragma once

#include <fmt/core.h>

#include "stot/core/error.h"

namespace stot::reading {

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace stot::reading
