#pragma once

#include "exact/support.h"

namespace stot::exact {

/// A guess at the potential of the heavy columns: the user's, or a rough solve if the problem is large.
Vector starting_potential(Task& task, const Support& support);

}  // namespace stot::exact
