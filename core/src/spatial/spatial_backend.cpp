#include "backends.h"
#include "spatial/far_field.h"

namespace stot {
namespace {

/// Below this, a dense sweep is over before boxes could pay.
constexpr Index kLeastScreenedTargets = 4096;

}  // namespace

std::unique_ptr<Backend> make_spatial_backend(const Measure& target, const Cost& cost,
                                              const Vector& row_centre) {
  if (target.size() < kLeastScreenedTargets || !spatial::Screen::takes(cost, target.dimension()))
    return make_cpu_backend(target, cost, row_centre);
  if (spatial::FarFieldBackend::takes(cost, target.dimension()))
    return std::make_unique<spatial::FarFieldBackend>(target, row_centre);
  return std::make_unique<spatial::ScreenedBackend>(target, cost, row_centre);
}

Index spatial_backend_bytes(Index targets, Index dimension) {
  if (targets < kLeastScreenedTargets || dimension > kMostSpatialDimension) return 0;
  // The screen's table, the lists on the way down, and the copies in one neighbourhood per thread.
  const Index shared = 8 * (dimension + 12);
  const Index per_neighbour = 8 * (2 * dimension + 12);
  return targets * shared +
         per_neighbour *
             std::max(targets, thread_count() * std::min(targets, spatial::kMostTargetsPerThread));
}

}  // namespace stot
