#pragma once

#include "exact/support.h"

namespace stot::exact {

/// Exact transport in one dimension, for a cost that is convex in the difference: the sorted coupling.
std::unique_ptr<Method> make_sorted_emd(Task& task);

}  // namespace stot::exact
