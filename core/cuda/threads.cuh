#pragma once

// Small tools for all kernels.

#include <cstring>

#include "kernels.h"

namespace stot::gpu {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffffU;
constexpr int kBlock = 256;

__device__ inline Count thread_number() { return Count{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Starts at least `threads` threads, in whole warps.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Count threads, Arguments... arguments) {
  if (threads == 0) return;
  kernel<<<static_cast<unsigned>((threads + kBlock - 1) / kBlock), kBlock>>>(arguments...);
  check_launch();
}

__device__ inline float two_to(float exponent) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

__device__ inline double two_to(double exponent) { return exp2(exponent); }

/// Neighbouring numbers that are moved 16 bytes at a time.
template <class T, int kCount>
struct alignas(16) Bundle {
  T at[kCount];
};

template <int kCount, class T>
__device__ __forceinline__ Bundle<T, kCount> load_bundle(const T* first) {
  return *reinterpret_cast<const Bundle<T, kCount>*>(first);
}

/// The value of the lane whose number differs in the bits of `mask`.
template <class Value>
__device__ __forceinline__ Value from_other_lane(Value value, int mask) {
  int words[sizeof(Value) / sizeof(int)];
  memcpy(words, &value, sizeof(Value));
#pragma unroll
  for (int& word : words) word = __shfl_xor_sync(kWholeWarp, word, mask);
  memcpy(&value, words, sizeof(Value));
  return value;
}

template <int kLanes = kWarp>
__device__ __forceinline__ double sum_over_lanes(double value) {
#pragma unroll
  for (int mask = 1; mask < kLanes; mask *= 2) value += __shfl_xor_sync(kWholeWarp, value, mask);
  return value;
}

/// The point that stands at a place of a split tile. The tensor cores give a thread two neighbouring
/// places in every eight, and in this order those hold runs of neighbouring points.
__device__ inline int point_at(int place) { return (place & ~30) | (place & 6) << 2 | (place & 24) >> 2; }

__device__ inline double reduced_cost(const RowScale& scale, Count row, double score) {
  return scale.offsets[row] - scale.centre - score * scale.cost_per_score;
}

/// A score must exceed this to be ranked.
template <class T>
__device__ T least_ranked(const RowScale& scale, const Ranking& ranking, Count row) {
  constexpr double kLeast = kExcluded<T> / 2;
  if (ranking.ceilings == nullptr) return kLeast;
  const double score = (scale.offsets[row] - scale.centre - ranking.ceilings[row]) / scale.cost_per_score;
  return static_cast<T>(fmin(fmax(score, kLeast), -kLeast));
}

}  // namespace stot::gpu
