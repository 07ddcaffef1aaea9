// Stands in for this folder in a build without CUDA.

#include "cuda_entry.h"
#include "stot/core/error.h"

namespace stot {

void require_cuda() {
  throw InputError(
      "the device 'cuda' is not available: this build has no CUDA back end (see STOT_WITH_CUDA)");
}

std::unique_ptr<Backend> make_cuda_backend(const Measure& /*target*/, const Cost& /*cost*/,
                                           const Vector& /*row_centre*/) {
  require_cuda();
  return nullptr;
}

std::unique_ptr<Links> make_cuda_links(std::span<const Sketch* const> /*sketches*/, Index /*targets*/,
                                       double /*strength*/) {
  require_cuda();
  return nullptr;
}

}  // namespace stot
