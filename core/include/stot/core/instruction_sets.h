#pragma once

#include <functional>
#include <string_view>

namespace stot {

/// The instruction set that the tuned back end runs on, such as "AVX3" for AVX-512.
std::string_view instruction_set();

/// For tests: calls `job` once per instruction set that the processor has. Back ends made inside use it.
void for_each_instruction_set(const std::function<void(std::string_view)>& job);

}  // namespace stot
