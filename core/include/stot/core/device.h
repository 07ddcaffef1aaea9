#pragma once

#include "stot/core/runtime.h"

namespace stot {

/// Throws an InputError that says why, if this build or this machine lacks the device.
void require_device(Device device);

}  // namespace stot
