// Costs by their formulas, fused with the reducers: every cost, on every card.

#include "costs/formula.h"
#include "plain_tiles.cuh"

namespace stot::gpu {
namespace {

// The vocabulary of the cost formulas.
template <class V>
__host__ __device__ V mul_add(V a, V b, V c) {
  return fma(a, b, c);
}
template <class V>
__host__ __device__ V absolute(V a) {
  return fabs(a);
}
template <class V>
__host__ __device__ V smaller(V a, V b) {
  return fmin(a, b);
}
template <class V>
__host__ __device__ V root(V a) {
#ifdef __CUDA_ARCH__
  // Good to one unit in the last place, and without the exact root's branch.
  if constexpr (sizeof(V) == 4) {
    asm("sqrt.approx.f32 %0, %0;" : "+f"(a));
    return a;
  }
#endif
  return sqrt(a);
}
template <class V>
__host__ __device__ __noinline__ V arcsine(V a) {
  return asin(a);
}
template <class V>
__host__ __device__ V constant(V /*like*/, double value) {
  return static_cast<V>(value);
}
template <class V>
__host__ __device__ __noinline__ V to_power(V a, double exponent) {
  // Multiples of one half need only products and a root.
  const int halves = static_cast<int>(2 * exponent);
  if (halves != 2 * exponent) return pow(a, static_cast<V>(exponent));
  V product = halves % 2 == 1 ? root(a) : 1;
#pragma unroll 1
  for (int i = 0; i < halves / 2; ++i) product *= a;
  return product;
}

#include "costs/all.inc"

struct ByFormula {
  static constexpr bool serves(bool rows_own, bool float64) { return rows_own || !float64; }

  template <class T>
  static __device__ __forceinline__ const T* first_coordinate(const T* packed, int point, int dimension) {
    return packed + Count{point / kTile} * dimension * kTile + point % kTile;
  }

  template <class T, class Change>
  static __device__ __forceinline__ void change_each(T (&values)[kPlainOwned][1][kRun], Change change) {
#pragma unroll
    for (int o = 0; o < kPlainOwned; ++o) {
#pragma unroll
      for (int k = 0; k < kRun; ++k) values[o][0][k] = change(values[o][0][k], o, k);
    }
  }

  template <bool kRowsOwn, class T>
  static __device__ __forceinline__ void fill(const TileJob<T>& job, const int (&owners)[kPlainOwned],
                                              int first, T (&values)[kPlainOwned][1][kRun]) {
    const T* owned = first_coordinate(job.owners, owners[0], job.dimension);
    const T* streamed = first_coordinate(job.streamed, first, job.dimension);
    change_each(values, [](T, int, int) { return T{0}; });
    Formulas::visit(job.formula, job.parameter, [&]<class F>(const F& formula) {
      // Costs that do not scale are never asked for in float32.
      if constexpr (sizeof(T) == 8 || F::kDegree > 0) {
        auto x = load_bundle<kPlainOwned>(owned);
        auto y = load_bundle<kRun>(streamed);
        int next = 1;
        const auto add_up_to = [&](int end, auto& sums) {
#pragma unroll 1
          for (; next <= end; ++next) {
            const int ahead = min(next, job.dimension - 1) * kTile;
            const auto next_x = load_bundle<kPlainOwned>(owned + ahead);
            const auto next_y = load_bundle<kRun>(streamed + ahead);
            change_each(sums, [&](T sum, int o, int k) { return formula.add(sum, x.at[o], y.at[k]); });
            x = next_x;
            y = next_y;
          }
        };
        // Float64 has the digits for one long sum, and no registers for a second.
        add_up_to(sizeof(T) == 8 ? job.dimension : min(job.dimension, kSummedApart), values);
        while (sizeof(T) == 4 && next <= job.dimension) {
          T later[kPlainOwned][1][kRun] = {};
          add_up_to(min(job.dimension, next - 1 + kSummedApart), later);
          change_each(values, [&](T sum, int o, int k) { return sum + later[o][0][k]; });
        }
        change_each(values, [&](T sum, int, int) { return formula.finish(sum); });
      }
    });
    if (job.power != 1) change_each(values, [&](T cost, int, int) { return to_power(cost, job.power); });
    if constexpr (kRowsOwn) keep_values(job, owners, first, values);
  }
};

}  // namespace

template <class T>
void reduce_formula(Reducer reducer, const TileJob<T>& job) {
  launch_plain_tiles<T, ByFormula>(reducer, job);
}

template void reduce_formula(Reducer, const TileJob<float>&);
template void reduce_formula(Reducer, const TileJob<double>&);

}  // namespace stot::gpu
