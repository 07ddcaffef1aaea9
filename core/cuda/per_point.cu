// The work before and after the tile loop, with a thread for each point or coordinate.

#include <cuda_fp16.h>
#include <math_constants.h>

#include "reducers.cuh"
#include "sketch_rule.h"

namespace stot::gpu {
namespace {

template <class T>
__device__ Count row_of(const Points<T>& points, Count point) {
  return points.numbers != nullptr ? points.numbers[point] : point;
}

template <class T>
__device__ T coordinate(const Points<T>& points, Count point, int k) {
  if (point >= points.count || k >= points.dimension) return 0;
  return points.coordinates[row_of(points, point) * points.dimension + k];
}

template <class T>
__global__ void pack_plain_tiles(Points<T> points, T* packed) {
  const Count line = thread_number() / kTile;
  const Count point = line / points.dimension * kTile + threadIdx.x % kTile;
  packed[thread_number()] = coordinate(points, point, line % points.dimension);
}

/// To [tile][step][high or low][first or second eight coordinates][place][coordinate].
__global__ void pack_split_tiles(Points<float> points, int steps, float scale, Bundle<__half, 8>* packed) {
  static_assert(kBlock == 2 * kTile);
  const Count point = Count{blockIdx.x / steps} * kTile + point_at(threadIdx.x % kTile);
  const int first = blockIdx.x % steps * kStep + threadIdx.x / kTile * 8;
  Bundle<__half, 8> high;
  Bundle<__half, 8> low;
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    const float value = scale * coordinate(points, point, first + k);
    high.at[k] = __float2half_rn(value);
    low.at[k] = __float2half_rn(value - __half2float(high.at[k]));
  }
  Bundle<__half, 8>* step = packed + Count{blockIdx.x} * 2 * kBlock;
  step[threadIdx.x] = high;
  step[kBlock + threadIdx.x] = low;
}

template <class T>
__global__ void scatter_coordinates(Points<T> points, T* store) {
  const Count place = thread_number();
  const Count point = place / points.dimension;
  if (point >= points.count) return;
  store[row_of(points, point) * points.dimension + place % points.dimension] = points.coordinates[place];
}

template <class Partial>
__device__ Partial partial(const Partials& partials, int part, Count owner) {
  return static_cast<const Partial*>(partials.data)[Count{part} * partials.stride + owner];
}

template <class Partial>
__device__ Partial merge_parts(const Partials& partials, Count owner) {
  auto merged = partial<Partial>(partials, 0, owner);
  for (int part = 1; part < partials.parts; ++part) merge(merged, partial<Partial>(partials, part, owner));
  return merged;
}

template <class T>
__global__ void finish_soft_rows(Partials partials, RowScale scale, SoftRows<T> out) {
  const Count row = thread_number();
  if (row >= scale.rows) return;
  const auto sums = out.sums[row] = merge_parts<SoftSums<T>>(partials, row);
  const double sum = sums.sum;
  const double log_sum = log2(sum);
  out.transform[row] = reduced_cost(scale, row, sums.top + log_sum);
  out.entropy[row] = fmax(0.0, CUDART_LN2 * (log_sum - sums.moment / sum));
  if (out.probe_cost != nullptr) out.probe_cost[row] = reduced_cost(scale, row, sums.probe) + out.probe_bias;
#pragma unroll
  for (int c = 0; c < kFusedColumns; ++c) {
    if (c < out.columns) out.averages[row * out.stride + c] = sums.values[c] / sum;
  }
}

template <class T>
__global__ void finish_best_rows(Partials partials, RowScale scale, Ranking out) {
  const Count row = thread_number();
  if (row >= scale.rows) return;
  const auto best = merge_parts<BestTarget<T>>(partials, row);
  const bool found = best.score > least_ranked<T>(scale, out, row);
  out.targets[row] = found ? best.target : -1;
  out.reduced_costs[row] = found ? reduced_cost(scale, row, best.score) : CUDART_INF;
}

template <class T>
__device__ double row_mass(const RowPlanes<T>& job, Count row) {
  if (row >= job.rows) return 0;
  return job.weights[row] * (isinf(job.softness) ? 1 : exp(-job.transform[row] / job.softness));
}

template <class T>
__global__ void find_heaviest(RowPlanes<T> job) {
  double heaviest = fmax(row_mass(job, thread_number()), 0.0);
  for (int mask = 1; mask < kWarp; mask *= 2) heaviest = fmax(heaviest, from_other_lane(heaviest, mask));
  // Positive numbers are ordered as their bits are.
  if (threadIdx.x % kWarp == 0)
    atomicMax(reinterpret_cast<long long*>(job.heaviest), __double_as_longlong(heaviest));
}

template <class T>
__global__ void fill_row_planes(RowPlanes<T> job) {
  const Count row = thread_number();
  double planes[4] = {-kExcluded<T>, 0, 0, 0};
  if (row < job.rows) {
    const double mass = row_mass(job, row);
    const double largest_share = 1.0 / job.sums[row].sum;
    planes[0] = job.sums[row].top;
    planes[1] = mass == 0 ? 0 : mass / *job.heaviest * largest_share;
    if (job.sketch_weights != nullptr) {
      const Count number = job.numbers != nullptr ? job.numbers[row] : job.first_row + row;
      const SketchRule::Row drawn = draw_sketch_row(job.rule, number, mass, largest_share);
      job.sketch_weights[row] = drawn.weight;
      planes[2] = drawn.flat * largest_share;
      planes[3] = drawn.per_inverse_weight * job.targets * largest_share;
    }
  }
#pragma unroll
  for (int plane = 0; plane < 4; ++plane)
    job.planes[Count{plane} * job.padded + row] = static_cast<T>(planes[plane]);
}

template <class T>
__global__ void add_target_sums(Partials partials, int targets, const double* unit, double* mass,
                                double* squares) {
  const Count target = thread_number();
  if (target >= targets) return;
  MassSums<double> sums{};
  for (int part = 0; part < partials.parts; ++part) {
    const auto found = partial<MassSums<T>>(partials, part, target);
    merge(sums, {found.mass, found.squares});
  }
  if (mass != nullptr) mass[target] += *unit * sums.mass;
  if (squares != nullptr) squares[target] += *unit * *unit * sums.squares;
}

template <class T>
__global__ void draw_pairs(HitQueues<T> queues, RowPlanes<T> rows, LooseEntries out) {
  const Count place = thread_number();
  if (place / kQueues >= min(queues.capacity, Count(queues.counters[place % kQueues].value))) return;
  const Hit<T> hit = queues.hits[place];
  const auto flat = load_bundle<kRun>(rows.planes + Count{2} * rows.padded + hit.first_row);
  const auto sloped = load_bundle<kRun>(rows.planes + Count{3} * rows.padded + hit.first_row);
  T chances[kRun];
  unsigned kept = 0;
  T left = hit.uniform;
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    chances[k] = fmin(T{1}, hit.terms[k] * fma(sloped.at[k], queues.inverse_weights[hit.target], flat.at[k]));
    if (chances[k] == 1 || chances[k] > left) kept |= hit.first_row + k < rows.rows ? 1U << k : 0;
    if (chances[k] < 1) left += (chances[k] > left ? 1 : 0) - chances[k];
  }
  Count next = atomicAdd(&queues.counters[kQueues].value, __popc(kept));
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    if ((kept >> k & 1U) == 0 || next >= out.count) continue;
    const std::uint64_t row = hit.first_row + k;
    out.keys[next] = row << out.index_bits | hit.target;
    out.shares[next++] = static_cast<float>(hit.terms[k] / (rows.sums[row].sum * chances[k]));
  }
}

}  // namespace

template <class T>
void pack_plain(const Points<T>& points, int padded, T* packed) {
  launch(pack_plain_tiles<T>, Count{padded} * points.dimension, points, packed);
}

void pack_split(const Points<float>& points, int padded, float scale, float* packed) {
  const int steps = (points.dimension + kStep - 1) / kStep;
  launch(pack_split_tiles, Count{padded} * steps * 2, points, steps, scale,
         reinterpret_cast<Bundle<__half, 8>*>(packed));
}

template <class T>
void scatter_points(const Points<T>& points, T* store) {
  launch(scatter_coordinates<T>, Count{points.count} * points.dimension, points, store);
}

template <class T>
void finish_soft(const Partials& partials, const RowScale& scale, const SoftRows<T>& out) {
  launch(finish_soft_rows<T>, scale.rows, partials, scale, out);
}

template <class T>
void finish_best(const Partials& partials, const RowScale& scale, const Ranking& out) {
  launch(finish_best_rows<T>, scale.rows, partials, scale, out);
}

template <class T>
void write_row_planes(const RowPlanes<T>& job) {
  cudaMemsetAsync(job.heaviest, 0, sizeof(double));
  launch(find_heaviest<T>, job.rows, job);
  launch(fill_row_planes<T>, job.padded, job);
}

template <class T>
void add_mass(const Partials& partials, int targets, const double* unit, double* mass, double* squares) {
  launch(add_target_sums<T>, targets, partials, targets, unit, mass, squares);
}

template <class T>
void resolve_hits(const HitQueues<T>& queues, const RowPlanes<T>& rows, const LooseEntries& out) {
  launch(draw_pairs<T>, queues.capacity * kQueues, queues, rows, out);
}

#define STOT_INSTANTIATE(T)                                                         \
  template void pack_plain(const Points<T>&, int, T*);                              \
  template void scatter_points(const Points<T>&, T*);                               \
  template void finish_soft(const Partials&, const RowScale&, const SoftRows<T>&);  \
  template void finish_best<T>(const Partials&, const RowScale&, const Ranking&);   \
  template void write_row_planes(const RowPlanes<T>&);                              \
  template void add_mass<T>(const Partials&, int, const double*, double*, double*); \
  template void resolve_hits(const HitQueues<T>&, const RowPlanes<T>&, const LooseEntries&);
STOT_INSTANTIATE(float)
STOT_INSTANTIATE(double)

}  // namespace stot::gpu
