#pragma once

// What a thread does with its pairs, wherever their values come from. It has kOwned owners, which it
// shares with the other lanes of its group of four, and takes kRuns runs at a time, kRunStride apart.

#include <type_traits>

#include "stot/core/random.h"
#include "threads.cuh"

namespace stot::gpu {

constexpr int kLanesPerOwner = 4;
constexpr int kRunStride = kLanesPerOwner * kRun;

template <class T>
__device__ __forceinline__ T add_products(T sum, const T (&left)[kRun], const Bundle<T, kRun>& right) {
#pragma unroll
  for (int k = 0; k < kRun; ++k) sum = fma(left[k], right.at[k], sum);
  return sum;
}

template <class T>
__device__ __forceinline__ void raise_top(SoftSums<T>& sums, T top) {
  const T fall = sums.top - top;
  const T factor = two_to(fall);
  sums.moment = factor * sums.moment + factor * fall * sums.sum;
  sums.sum *= factor;
#pragma unroll
  for (T& value : sums.values) value *= factor;
  sums.top = top;
}

template <class T>
__device__ __forceinline__ void merge(SoftSums<T>& sums, SoftSums<T> other) {
  const T top = fmax(sums.top, other.top);
  raise_top(sums, top);
  raise_top(other, top);
  sums.sum += other.sum;
  sums.moment += other.moment;
  sums.probe += other.probe;
#pragma unroll
  for (int c = 0; c < kFusedColumns; ++c) sums.values[c] += other.values[c];
}

template <class T>
__device__ __forceinline__ void merge(BestTarget<T>& best, BestTarget<T> other) {
  if (other.score > best.score || (other.score == best.score && other.target < best.target)) best = other;
}

template <class T>
__device__ __forceinline__ void merge(MassSums<T>& sums, MassSums<T> other) {
  sums.mass += other.mass;
  sums.squares += other.squares;
}

template <class T, int kOwned, bool kAverages>
struct SoftReducer {
  static constexpr bool kRowsOwn = true;
  static constexpr int kPlanes = kAverages ? kMostPlanes : 1;

  __device__ SoftReducer(const TileJob<T>& /*job*/, const int (& /*owners*/)[kOwned]) {
#pragma unroll
    for (SoftSums<T>& sums : partials) sums = {.top = kExcluded<T> / 2};
  }

  template <int kRuns, class Planes>
  __device__ __forceinline__ void take(const TileJob<T>& job, T (&values)[kOwned][kRuns][kRun],
                                       const Planes& planes, int /*first*/) {
    // Each call's terms are summed apart, so that the running sums are rounded once.
    SoftSums<T> fresh[kOwned] = {};
#pragma unroll
    for (int o = 0; o < kOwned; ++o) fresh[o].top = partials[o].top;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const auto bias = planes(0, run);
#pragma unroll
      for (int o = 0; o < kOwned; ++o) {
#pragma unroll
        for (int k = 0; k < kRun; ++k) {
          T& score = values[o][run][k];
          score = fma(job.slope, score, bias.at[k]);
          fresh[o].top = fmax(fresh[o].top, score);
        }
      }
      if constexpr (kAverages) {
        const auto probe = planes(1, run);
#pragma unroll
        for (int o = 0; o < kOwned; ++o) fresh[o].probe = add_products(fresh[o].probe, values[o][run], probe);
      }
    }
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
#pragma unroll
        for (int o = 0; o < kOwned; ++o) {
          const T exponent = values[o][run][k] - fresh[o].top;
          const T term = values[o][run][k] = two_to(exponent);
          fresh[o].sum += term;
          fresh[o].moment = fma(term, exponent, fresh[o].moment);
        }
      }
#pragma unroll
      for (int c = 0; c < (kAverages ? kFusedColumns : 0); ++c) {
        const auto column = planes(2 + c, run);
#pragma unroll
        for (int o = 0; o < kOwned; ++o)
          fresh[o].values[c] = add_products(fresh[o].values[c], values[o][run], column);
      }
    }
#pragma unroll
    for (int o = 0; o < kOwned; ++o) {
      SoftSums<T>& sums = partials[o];
      raise_top(sums, fresh[o].top);
      sums.sum += fresh[o].sum;
      sums.moment += fresh[o].moment;
      if constexpr (kAverages) sums.probe += fresh[o].probe;
#pragma unroll
      for (int c = 0; c < kFusedColumns; ++c)
        sums.values[c] = kAverages ? sums.values[c] + fresh[o].values[c] : 0;
    }
  }

  SoftSums<T> partials[kOwned];
};

template <class T, int kOwned>
struct BestReducer {
  static constexpr bool kRowsOwn = true;
  static constexpr int kPlanes = 1;

  __device__ BestReducer(const TileJob<T>& /*job*/, const int (& /*owners*/)[kOwned]) {
#pragma unroll
    for (BestTarget<T>& best : partials) best = {kExcluded<T> / 2, -1};
  }

  template <int kRuns, class Planes>
  __device__ __forceinline__ void take(const TileJob<T>& job, T (&values)[kOwned][kRuns][kRun],
                                       const Planes& planes, int first) {
#pragma unroll
    for (BestTarget<T>& best : partials) best.target -= first;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const auto bias = planes(0, run);
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
#pragma unroll
        for (int o = 0; o < kOwned; ++o) {
          const T score = fma(job.slope, values[o][run][k], bias.at[k]);
          if (score > partials[o].score) partials[o] = {score, run * kRunStride + k};
        }
      }
    }
#pragma unroll
    for (BestTarget<T>& best : partials) best.target += first;
  }

  BestTarget<T> partials[kOwned];
};

/// Scores are rounded as they were for the rows' sums, so each row hands out exactly its weight.
///
/// For the sketch, one uniform number serves a run: a pair is kept where the running sum of the chances
/// passes it. Most runs never reach it. The others are queued, and resolve_hits() picks their pairs.
template <class T, int kOwned, Reducer kKind>
struct MassReducer {
  static constexpr bool kRowsOwn = false;
  static constexpr bool kSketches = kKind == Reducer::sketch;
  static constexpr int kPlanes = kSketches ? 4 : 2;

  __device__ MassReducer(const TileJob<T>& job, const int (&owners)[kOwned]) {
#pragma unroll
    for (int o = 0; o < kOwned; ++o) {
      partials[o] = {};
      targets[o] = owners[o];
      bias[o] = job.owner_bias[owners[o]];
      if constexpr (kSketches) inverse_weights[o] = job.queues.inverse_weights[owners[o]];
    }
    if constexpr (kSketches) random = mix_key(mix_key(job.queues.key, blockIdx.y), thread_number());
  }

  template <int kRuns, class Planes>
  __device__ __forceinline__ void take(const TileJob<T>& job, T (&values)[kOwned][kRuns][kRun],
                                       const Planes& planes, int first) {
    MassSums<T> fresh[kOwned] = {};
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const auto tops = planes(0, run);
      const auto weights = planes(1, run);
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
#pragma unroll
        for (int o = 0; o < kOwned; ++o) {
          T& term = values[o][run][k];
          term = two_to(fma(job.slope, term, bias[o]) - tops.at[k]);
          fresh[o].mass = fma(term, weights.at[k], fresh[o].mass);
          const T mass = term * weights.at[k];
          if constexpr (kKind == Reducer::squared_mass) fresh[o].squares = fma(mass, mass, fresh[o].squares);
        }
      }
      if constexpr (kSketches) {
        const auto flat = planes(2, run);
        const auto sloped = planes(3, run);
        T chances[kOwned];
        T uniforms[kOwned];
        bool any = false;
#pragma unroll
        for (int o = 0; o < kOwned; ++o) {
          chances[o] = add_products(inverse_weights[o] * add_products(T{0}, values[o][run], sloped),
                                    values[o][run], flat);
          uniforms[o] = next_uniform();
          any |= chances[o] > uniforms[o];
        }
        if (!any) continue;
#pragma unroll
        for (int o = 0; o < kOwned; ++o) {
          if (chances[o] > uniforms[o])
            queue(job.queues, values[o][run], uniforms[o], targets[o], first + run * kRunStride);
        }
      }
    }
#pragma unroll
    for (int o = 0; o < kOwned; ++o) merge(partials[o], fresh[o]);
  }

  /// In (0, 1), from the high bits of a linear congruential generator.
  __device__ __forceinline__ T next_uniform() {
    random = random * 747796405U + 2891336453U;
    return __uint_as_float(0x3f800000U | random >> 9U) - (1 - 0x1p-24F);
  }

  __device__ __forceinline__ void queue(const HitQueues<T>& queues, const T (&terms)[kRun], T uniform,
                                        int target, int first_row) const {
    const unsigned chosen = (random >> 4U) % kQueues;
    const Count place = atomicAdd(&queues.counters[chosen].value, 1);
    if (place >= queues.capacity) return;
    Hit<T> hit{.uniform = uniform, .target = target, .first_row = first_row};
#pragma unroll
    for (int k = 0; k < kRun; ++k) hit.terms[k] = terms[k];
    queues.hits[place * kQueues + chosen] = hit;
  }

  MassSums<T> partials[kOwned];
  int targets[kOwned];
  T bias[kOwned];
  T inverse_weights[kOwned];
  unsigned random;
};

/// Calls `visitor` with a null pointer to the reducer's type.
template <class T, int kOwned, class Visitor>
void visit_reducer(Reducer reducer, Visitor visitor) {
  const auto visit_if = [&]<class Type>(Reducer kind, Type* type) {
    if (kind == reducer) visitor(type);
  };
  visit_if(Reducer::soft, static_cast<SoftReducer<T, kOwned, false>*>(nullptr));
  visit_if(Reducer::averages, static_cast<SoftReducer<T, kOwned, true>*>(nullptr));
  visit_if(Reducer::best, static_cast<BestReducer<T, kOwned>*>(nullptr));
  visit_if(Reducer::mass, static_cast<MassReducer<T, kOwned, Reducer::mass>*>(nullptr));
  visit_if(Reducer::squared_mass, static_cast<MassReducer<T, kOwned, Reducer::squared_mass>*>(nullptr));
  visit_if(Reducer::sketch, static_cast<MassReducer<T, kOwned, Reducer::sketch>*>(nullptr));
}

template <class T, int kOwned, int kRuns>
__device__ __forceinline__ void keep_values(const TileJob<T>& job, const int (&rows)[kOwned], int first,
                                            const T (&values)[kOwned][kRuns][kRun]) {
  if (job.kept == nullptr) return;
#pragma unroll
  for (int o = 0; o < kOwned; ++o) {
    T* row = job.kept + Count{rows[o]} * job.streamed_tiles * kTile + first;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      Bundle<T, kRun> kept;
#pragma unroll
      for (int k = 0; k < kRun; ++k) kept.at[k] = job.kept_factor * values[o][run][k];
      // Past the cache, which the points need more.
      float4 words[sizeof(kept) / sizeof(float4)];
      memcpy(words, &kept, sizeof(kept));
#pragma unroll
      for (int w = 0; w < sizeof(kept) / sizeof(float4); ++w)
        __stcs(reinterpret_cast<float4*>(row + run * kRunStride) + w, words[w]);
    }
  }
}

template <class T, class Partial, int kOwned>
__device__ __forceinline__ void write_partials(const TileJob<T>& job, const int (&owners)[kOwned],
                                               Partial (&partials)[kOwned]) {
#pragma unroll
  for (int o = 0; o < kOwned; ++o) {
#pragma unroll 1
    for (int mask = 1; mask < kLanesPerOwner; mask *= 2)
      merge(partials[o], from_other_lane(partials[o], mask));
    if (threadIdx.x % kLanesPerOwner == 0)
      static_cast<Partial*>(job.partials)[Count{blockIdx.y} * job.owner_count + owners[o]] = partials[o];
  }
}

}  // namespace stot::gpu
