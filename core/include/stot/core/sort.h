#pragma once

#include <span>

#include "stot/core/types.h"

namespace stot {

// Vectorised sorts on the calling thread. No value may be NaN.

void sort_values(std::span<double> values);

/// Also writes where each sorted value was. Equal values keep their order.
void sort_values(std::span<double> values, std::span<Index> origins);

}  // namespace stot
