// Reducers over costs that lie in the card's memory, a bounded number of rows at a time.

#include <math_constants.h>

#include "plain_tiles.cuh"

namespace stot::gpu {
namespace {

struct FromMemory {
  static constexpr bool serves(bool rows_own, bool float64) { return !rows_own || float64; }

  template <bool kRowsOwn, class T>
  static __device__ __forceinline__ void fill(const TileJob<T>& job, const int (&owners)[kPlainOwned],
                                              int first, T (&values)[kPlainOwned][1][kRun]) {
    if constexpr (kRowsOwn) {
#pragma unroll
      for (int o = 0; o < kPlainOwned; ++o) {
        const auto run = load_bundle<kRun>(job.kept + Count{owners[o]} * job.streamed_tiles * kTile + first);
#pragma unroll
        for (int k = 0; k < kRun; ++k) values[o][0][k] = run.at[k];
      }
    } else {
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
        const auto row = load_bundle<kPlainOwned>(job.kept + Count{first + k} * job.owner_count + owners[0]);
#pragma unroll
        for (int o = 0; o < kPlainOwned; ++o) values[o][0][k] = row.at[o];
      }
    }
  }
};

/// The warp puts a candidate into a descending list, behind its equals.
__device__ void insert_ranked(double* scores, Count* targets, int k, double score, int target) {
  for (int base = (k - 1) / kWarp * kWarp; base >= 0; base -= kWarp) {
    const int place = base + threadIdx.x % kWarp;
    const bool changes = place < k && scores[place] < score;
    const bool shifts = changes && place > 0 && scores[place - 1] < score;
    const double new_score = shifts ? scores[place - 1] : score;
    const Count new_target = shifts ? targets[place - 1] : target;
    __syncwarp();
    if (changes) {
      scores[place] = new_score;
      targets[place] = new_target;
    }
    __syncwarp();
  }
}

/// A warp per row.
template <class T>
__global__ void rank_rows(KeptRows<T> kept, RowScale scale, Ranking out) {
  const Count row = thread_number() / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (row >= kept.rows) return;
  double* scores = out.reduced_costs + row * out.k;
  Count* targets = out.targets + row * out.k;
  T least = least_ranked<T>(scale, out, row);
  for (int place = lane; place < out.k; place += kWarp) {
    scores[place] = least;
    targets[place] = -1;
  }
  __syncwarp();
  static_assert(kPadding == kWarp * kRun);
  for (int first = 0; first < kept.stride; first += kPadding) {
    auto run = load_bundle<kRun>(kept.values + row * kept.stride + first + lane * kRun);
    const auto bias = load_bundle<kRun>(kept.bias + first + lane * kRun);
    T top = least;
#pragma unroll
    for (int k = 0; k < kRun; ++k) top = fmax(top, run.at[k] = fma(kept.slope, run.at[k], bias.at[k]));
    for (unsigned lanes = __ballot_sync(kWholeWarp, top > least); lanes != 0; lanes &= lanes - 1) {
      const int holder = __ffs(lanes) - 1;
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
        const T score = __shfl_sync(kWholeWarp, run.at[k], holder);
        if (!(score > least)) continue;
        insert_ranked(scores, targets, out.k, score, first + holder * kRun + k);
        least = static_cast<T>(scores[out.k - 1]);
      }
    }
  }
  __syncwarp();
  for (int place = lane; place < out.k; place += kWarp)
    scores[place] = targets[place] >= 0 ? reduced_cost(scale, row, scores[place]) : CUDART_INF;
}

template <class T>
__global__ void write_shares(KeptRows<T> kept, const SoftSums<T>* sums) {
  const Count place = thread_number() * kRun;
  const Count row = place / kept.stride;
  if (row >= kept.rows) return;
  auto run = load_bundle<kRun>(kept.values + place);
  const auto bias = load_bundle<kRun>(kept.bias + place % kept.stride);
  const T inverse_sum = 1 / sums[row].sum;
#pragma unroll
  for (int k = 0; k < kRun; ++k)
    run.at[k] = inverse_sum * two_to(fma(kept.slope, run.at[k], bias.at[k]) - sums[row].top);
  *reinterpret_cast<Bundle<T, kRun>*>(kept.values + place) = run;
}

/// A warp per row finds the stretch that holds the draw, and one lane walks back through it.
template <class T>
__global__ void draw_in_rows(KeptRows<T> shares, const double* uniforms, Count* drawn) {
  const Count row = thread_number() / kWarp;
  const int lane = threadIdx.x % kWarp;
  if (row >= shares.rows) return;
  const T* values = shares.values + row * shares.stride;
  double left = uniforms[row];
  int last = 0;
  for (int first = 0; first < shares.stride && left >= 0; first += kPadding) {
    double sum = 0;
    for (const T share : load_bundle<kRun>(values + first + lane * kRun).at) sum += share;
    sum = sum_over_lanes(sum);
    if (sum > 0) last = first;
    left -= sum;
  }
  if (lane != 0) return;
  drawn[row] = 0;
  for (int target = last + kPadding - 1; target >= last; --target) {
    if (!(values[target] > 0)) continue;
    drawn[row] = target;
    left += values[target];
    if (left >= 0) break;
  }
}

constexpr int kSide = 64;
constexpr int kDepth = 32;
constexpr int kPerThread = 4;

/// A block multiplies kSide rows by kSide columns, over every gridDim.z-th stretch of targets.
template <class T>
__global__ __launch_bounds__(kBlock) void multiply_shares(KeptRows<T> shares, const T* values, int columns,
                                                          double* averages) {
  __shared__ T left[kSide][kDepth + 1];
  __shared__ T right[kSide][kDepth + 1];
  constexpr int kThreadsPerSide = kSide / kPerThread;
  const int first_row = blockIdx.x * kSide;
  const int first_column = blockIdx.y * kSide;
  const int own_row = threadIdx.x / kThreadsPerSide;
  const int own_column = threadIdx.x % kThreadsPerSide;
  double totals[kPerThread][kPerThread] = {};
  for (int first = blockIdx.z * kDepth; first < shares.stride; first += gridDim.z * kDepth) {
    for (int line = threadIdx.x / kDepth, k = threadIdx.x % kDepth; line < kSide; line += kBlock / kDepth) {
      left[line][k] =
          shares.values[Count{min(first_row + line, shares.rows - 1)} * shares.stride + first + k];
      right[line][k] = values[Count{min(first_column + line, columns - 1)} * shares.stride + first + k];
    }
    __syncthreads();
    T sums[kPerThread][kPerThread] = {};
#pragma unroll 4
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kPerThread * kPerThread; ++i) {
        const int r = i / kPerThread;
        const int c = i % kPerThread;
        sums[r][c] += left[own_row + r * kThreadsPerSide][k] * right[own_column + c * kThreadsPerSide][k];
      }
    }
#pragma unroll
    for (int i = 0; i < kPerThread * kPerThread; ++i)
      totals[i / kPerThread][i % kPerThread] += sums[i / kPerThread][i % kPerThread];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kPerThread * kPerThread; ++i) {
    const int row = first_row + own_row + i / kPerThread * kThreadsPerSide;
    const int column = first_column + own_column + i % kPerThread * kThreadsPerSide;
    if (row < shares.rows && column < columns)
      averages[(Count{blockIdx.z} * shares.rows + row) * columns + column] =
          totals[i / kPerThread][i % kPerThread];
  }
}

__global__ void add_into_first_part(double* sums, Count size, int parts) {
  const Count place = thread_number();
  for (int part = 1; place < size && part < parts; ++part) sums[place] += sums[part * size + place];
}

}  // namespace

template <class T>
void reduce_kept(Reducer reducer, const TileJob<T>& job) {
  launch_plain_tiles<T, FromMemory>(reducer, job);
}

template <class T>
void rank_kept(const KeptRows<T>& kept, const RowScale& scale, const Ranking& out) {
  launch(rank_rows<T>, Count{kept.rows} * kWarp, kept, scale, out);
}

template <class T>
void turn_into_shares(const KeptRows<T>& kept, const SoftSums<T>* sums) {
  launch(write_shares<T>, Count{kept.rows} * kept.stride / kRun, kept, sums);
}

template <class T>
void draw_targets(const KeptRows<T>& shares, const double* uniforms, Count* drawn) {
  launch(draw_in_rows<T>, Count{shares.rows} * kWarp, shares, uniforms, drawn);
}

template <class T>
void average_values(const KeptRows<T>& shares, const T* values, int columns, int parts, double* averages) {
  const dim3 grid((shares.rows + kSide - 1) / kSide, (columns + kSide - 1) / kSide, parts);
  multiply_shares<<<grid, kBlock>>>(shares, values, columns, averages);
  check_launch();
  const Count size = Count{shares.rows} * columns;
  launch(add_into_first_part, size, averages, size, parts);
}

template void reduce_kept(Reducer, const TileJob<float>&);
template void reduce_kept(Reducer, const TileJob<double>&);
template void rank_kept(const KeptRows<float>&, const RowScale&, const Ranking&);
template void rank_kept(const KeptRows<double>&, const RowScale&, const Ranking&);
template void turn_into_shares(const KeptRows<float>&, const SoftSums<float>*);
template void turn_into_shares(const KeptRows<double>&, const SoftSums<double>*);
template void draw_targets(const KeptRows<float>&, const double*, Count*);
template void draw_targets(const KeptRows<double>&, const double*, Count*);
template void average_values(const KeptRows<float>&, const float*, int, int, double*);
template void average_values(const KeptRows<double>&, const double*, int, int, double*);

}  // namespace stot::gpu
