#pragma once

// Defined in core/cuda. In a build without CUDA, each throws an InputError.

#include "stot/core/backend.h"
#include "stot/core/links.h"

namespace stot {

void require_cuda();
std::unique_ptr<Backend> make_cuda_backend(const Measure& target, const Cost& cost, const Vector& row_centre);
/// Null if the card has no room for them.
std::unique_ptr<Links> make_cuda_links(std::span<const Sketch* const> sketches, Index targets,
                                       double strength);

}  // namespace stot
