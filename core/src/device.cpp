#include "stot/core/device.h"

#include "cuda_entry.h"

namespace stot {

void require_device(Device device) {
  if (device == Device::cuda) require_cuda();
}

}  // namespace stot
