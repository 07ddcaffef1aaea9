// Inner products on the tensor cores, as accurate as float32, fused with the reducers.
//
// A coordinate is the sum of two halves, so <x, y> is three products: high with low, low with high, and
// high with high. The tensor cores truncate their sums. So the small products come first, and each stage
// of 64 coordinates is summed apart and added with rounding.

#include "hopper.cuh"
#include "reducers.cuh"

namespace stot::gpu {
namespace {

constexpr int kOwned = 2;
constexpr int kRuns = kTile / kRunStride;
constexpr int kStageSteps = kResidentDimension / kStep;

/// One step of a tile, as pack_split() writes it.
struct Step {
  uint4 high[2][kTile];
  uint4 low[2][kTile];
};

/// Groups of four warps take turns at the tensor cores, and reduce while the others multiply. Tiles
/// arrive in a ring of slots. In a deep product the owners do not fit, and arrive stage by stage too.
template <bool kDeep>
struct alignas(128) Workshop {
  static constexpr int kGroups = kDeep ? 2 : 4;
  static constexpr int kThreads = kGroups * hopper::kGroupThreads;
  static constexpr int kOwnerTiles = kGroups / 2;
  static constexpr unsigned kSlots = kDeep ? 3 : 4;
  /// A slot is refilled this many turns after its use, when the slowest group is about done with it.
  static constexpr unsigned kLag = kDeep ? 1 : 2;

  Step streamed[kSlots][kStageSteps];
  Step owners[kDeep ? kSlots : kOwnerTiles][kStageSteps];
  float planes[kSlots][kMostPlanes][kTile];
  hopper::Barrier filled[kSlots];
  hopper::Barrier emptied[kSlots];

  template <int kPlanes>
  __device__ __forceinline__ void fetch(const TileJob<float>& job, unsigned turn, int steps, int stages) {
    const unsigned slot = turn % kSlots;
    const Count tile = blockIdx.y * job.part_tiles + turn / stages;
    const int first_step = turn % stages * kStageSteps;
    const int bytes = min(steps - first_step, kStageSteps) * sizeof(Step);
    const int owner_tiles = kDeep || turn == 0 ? kOwnerTiles : 0;
    const bool last_stage = first_step + kStageSteps >= steps;
    constexpr int kPlaneBytes = kTile * sizeof(float);
    filled[slot].arrive_and_expect((1 + owner_tiles) * bytes + (last_stage ? kPlanes * kPlaneBytes : 0));
    filled[slot].copy(streamed[slot], reinterpret_cast<const Step*>(job.streamed) + tile * steps + first_step,
                      bytes);
    for (int i = 0; i < owner_tiles; ++i) {
      const Count owner_tile = blockIdx.x * kOwnerTiles + i;
      filled[slot].copy(owners[kDeep ? slot : i],
                        reinterpret_cast<const Step*>(job.owners) + owner_tile * steps + first_step, bytes);
    }
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) {
      if (last_stage) filled[slot].copy(planes[slot][plane], job.planes[plane] + tile * kTile, kPlaneBytes);
    }
  }

  __device__ __forceinline__ void release(unsigned turn) {
    __syncwarp();
    if (threadIdx.x % kWarp == 0) emptied[turn % kSlots].arrive();
  }
};

/// The order of the sum is the same whichever cloud owns, and so are its bits.
template <bool kRowsOwn, int kSteps = kStageSteps>
__device__ __forceinline__ void start_stage(hopper::Products& products, const uint4* owners,
                                            const uint4* streamed, int steps) {
  // Products in a loop of unknown length would wait for each other.
  if constexpr (kSteps > 1) {
    if (steps < kSteps) return start_stage<kRowsOwn, kSteps - 1>(products, owners, streamed, steps);
  }
  constexpr int kLow = offsetof(Step, low) / sizeof(uint4);
  constexpr int kNext = sizeof(Step) / sizeof(uint4);
  constexpr int kFirst = kRowsOwn ? 0 : kLow;
  const std::uint64_t left = hopper::describe(owners, kTile * sizeof(uint4));
  const std::uint64_t right = hopper::describe(streamed, kTile * sizeof(uint4));
  hopper::begin_products(products);
#pragma unroll
  for (int at = 0; at < kSteps * kNext; at += kNext) {
    hopper::multiply(products, left + at + kFirst, right + at + (kLow - kFirst), at > 0);
    hopper::multiply(products, left + at + (kLow - kFirst), right + at + kFirst, true);
  }
#pragma unroll
  for (int at = 0; at < kSteps * kNext; at += kNext) hopper::multiply(products, left + at, right + at, true);
  hopper::commit_products();
}

template <class Reduce, bool kDeep>
__global__ __launch_bounds__(Workshop<kDeep>::kThreads,
                             1) void tensor_tiles(const __grid_constant__ TileJob<float> job) {
  using Shop = Workshop<kDeep>;
  extern __shared__ __align__(128) unsigned char shared_memory[];
  Shop& shop = *reinterpret_cast<Shop*>(shared_memory);
  const int steps = (job.dimension + kStep - 1) / kStep;
  const int stages = kDeep ? (steps + kStageSteps - 1) / kStageSteps : 1;
  const int first_tile = blockIdx.y * job.part_tiles;
  const int tiles = min(job.part_tiles, job.streamed_tiles - first_tile);
  const unsigned turns = tiles * stages;
  if (threadIdx.x == 0) {
    for (unsigned slot = 0; slot < Shop::kSlots; ++slot) {
      shop.filled[slot].initialise(1);
      shop.emptied[slot].initialise(Shop::kThreads / kWarp);
    }
#pragma unroll 1
    for (unsigned turn = 0; turn < min(Shop::kSlots, turns); ++turn)
      shop.template fetch<Reduce::kPlanes>(job, turn, steps, stages);
  }
  __syncthreads();

  // Through a shuffle, so that the compiler knows it to be the same in all lanes.
  const int group = __shfl_sync(kWholeWarp, threadIdx.x / hopper::kGroupThreads, 0);
  const int first_place = threadIdx.x / kWarp * 16 + threadIdx.x % kWarp / kLanesPerOwner;
  const int first_owner = blockIdx.x * Shop::kOwnerTiles * kTile;
  const int owners[kOwned] = {first_owner + point_at(first_place), first_owner + point_at(first_place + 8)};
  const int first_of_lane = threadIdx.x % kLanesPerOwner * kRun;
  Reduce reducer(job, owners);
  hopper::Products products = {};

  unsigned turn = 0;
#pragma unroll 1
  for (int tile = first_tile; tile < first_tile + tiles; ++tile) {
    float values[kOwned][kRuns][kRun] = {};
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage, ++turn) {
      const unsigned slot = turn % Shop::kSlots;
      shop.filled[slot].wait_for_end_of(turn / Shop::kSlots);
      if (turn > 0 || group > 0) hopper::wait_for_turn(group);
      start_stage<Reduce::kRowsOwn>(
          products, &shop.owners[kDeep ? slot : group / 2][0].high[0][group % 2 * kTile / 2],
          shop.streamed[slot][0].high[0], min(steps - stage * kStageSteps, kStageSteps));
      if (turn + 1 < turns || group + 1 < Shop::kGroups) hopper::give_turn_to((group + 1) % Shop::kGroups);
      if (const unsigned used = turn - Shop::kLag;
          threadIdx.x == 0 && turn >= Shop::kLag && used + Shop::kSlots < turns) {
        shop.emptied[used % Shop::kSlots].wait_for_end_of(used / Shop::kSlots);
        shop.template fetch<Reduce::kPlanes>(job, used + Shop::kSlots, steps, stages);
      }
      __syncwarp();
      hopper::await_products(products);
      if (stage + 1 < stages) shop.release(turn);
#pragma unroll
      for (int i = 0; i < kOwned * kRuns * kRun; ++i) {
        float& value = values[i / 2 % 2][i / 16][i / 4 % 4 * 2 + i % 2];
        value = kDeep ? value + products[i] : products[i];
      }
    }
    const int first = tile * kTile + first_of_lane;
    if constexpr (Reduce::kRowsOwn) keep_values(job, owners, first, values);
    const auto& planes = shop.planes[(turn - 1) % Shop::kSlots];
    reducer.take(
        job, values,
        [&](int plane, int run) {
          return load_bundle<kRun>(&planes[plane][run * kRunStride + first_of_lane]);
        },
        first);
    shop.release(turn - 1);
    // The old products are dead. This frees their registers without an instruction.
#pragma unroll
    for (float& product : products) asm volatile("" : "=f"(product));
  }
  write_partials(job, owners, reducer.partials);
}

template <class Reduce, bool kDeep>
void launch_tensor_tiles(const TileJob<float>& job) {
  using Shop = Workshop<kDeep>;
  cudaFuncSetAttribute(tensor_tiles<Reduce, kDeep>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       sizeof(Shop));
  const dim3 grid(job.owner_count / (Shop::kOwnerTiles * kTile), job.parts);
  tensor_tiles<Reduce, kDeep><<<grid, Shop::kThreads, sizeof(Shop)>>>(job);
  check_launch();
}

}  // namespace

void reduce_products(Reducer reducer, const TileJob<float>& job) {
  visit_reducer<float, kOwned>(reducer, [&]<class Reduce>(Reduce*) {
    if (job.dimension > kResidentDimension) return launch_tensor_tiles<Reduce, true>(job);
    launch_tensor_tiles<Reduce, false>(job);
  });
}

}  // namespace stot::gpu
