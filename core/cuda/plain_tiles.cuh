#pragma once

// The tile loop on the ordinary cores. `Origin::fill` gives a thread the values of its next pairs.

#include "reducers.cuh"

namespace stot::gpu {

constexpr int kPlainOwned = kLanesPerOwner;

template <class T, class Origin, class Reduce>
__global__ __launch_bounds__(kTile,
                             kPlainBlocks<T>) void plain_tiles(const __grid_constant__ TileJob<T> job) {
  int owners[kPlainOwned];
#pragma unroll
  for (int o = 0; o < kPlainOwned; ++o)
    owners[o] = blockIdx.x * kTile + threadIdx.x / kLanesPerOwner * kPlainOwned + o;
  Reduce reducer(job, owners);
  const int first_tile = blockIdx.y * job.part_tiles;
  const int end = min(first_tile + job.part_tiles, job.streamed_tiles) * kTile;
#pragma unroll 1
  for (int first = first_tile * kTile + threadIdx.x % kLanesPerOwner * kRun; first < end;
       first += kRunStride) {
    T values[kPlainOwned][1][kRun];
    Origin::template fill<Reduce::kRowsOwn>(job, owners, first, values);
    reducer.take(
        job, values, [&](int plane, int /*run*/) { return load_bundle<kRun>(job.planes[plane] + first); },
        first);
  }
  write_partials(job, owners, reducer.partials);
}

template <class T, class Origin>
void launch_plain_tiles(Reducer reducer, const TileJob<T>& job) {
  visit_reducer<T, kPlainOwned>(reducer, [&]<class Reduce>(Reduce*) {
    if constexpr (Origin::serves(Reduce::kRowsOwn, sizeof(T) == 8)) {
      plain_tiles<T, Origin, Reduce><<<dim3(job.owner_count / kTile, job.parts), kTile>>>(job);
    }
  });
  check_launch();
}

}  // namespace stot::gpu
