#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stot::reading {

/// The texts and numbers in a Python pickle of protocol 0, in order, in which pandas keeps column names.
/// Nothing is executed. A flat tuple becomes one name, "power/active". Empty for any other kind of object.
std::vector<std::string> pickled_names(std::string_view pickle);

}  // namespace stot::reading
