#pragma once

#include <string>

namespace stot {

std::string machine_name();

}  // namespace stot
