#pragma once

#include <optional>

#include "semi_dual/semi_dual.h"

namespace stot {

struct CoarseStart {
  Vector potential;
  double epsilon;  ///< At which it is nearly optimal. Not below the problem's.
};

/// Solves the problem between merged neighbours, itself coarse to fine, and extends the potential to all
/// targets by the c-transform. Empty unless both clouds are large, in memory and of low dimension.
std::optional<CoarseStart> find_coarse_start(SemiDual& problem);

}  // namespace stot
