// The register tile that turns points into scores. Compiled once per instruction set.

#if defined(STOT_CPU_SCORE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STOT_CPU_SCORE_INL_H
#undef STOT_CPU_SCORE_INL_H
#else
#define STOT_CPU_SCORE_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>

#include "costs/formula.h"
#include "cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace stot::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The vocabulary of the cost formulas.
template <class V>
HWY_INLINE V mul_add(V a, V b, V c) {
  return hn::MulAdd(a, b, c);
}
template <class V>
HWY_INLINE V absolute(V a) {
  return hn::Abs(a);
}
template <class V>
HWY_INLINE V smaller(V a, V b) {
  return hn::Min(a, b);
}
template <class V>
HWY_INLINE V root(V a) {
  return hn::Sqrt(a);
}
template <class V>
HWY_NOINLINE V arcsine(V a) {
  return hn::Asin(hn::DFromV<V>(), a);
}
template <class V>
HWY_INLINE V constant(V /*like*/, double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}
template <class V>
HWY_NOINLINE V to_power(V a, double exponent) {
  // Multiples of one half need only products and a root.
  if (const int halves = static_cast<int>(2 * exponent); halves == 2 * exponent) {
    V product = halves % 2 == 1 ? root(a) : constant(a, 1);
    for (int i = 0; i < halves / 2; ++i) product = product * a;
    return product;
  }
  const hn::DFromV<V> d;
  const V least = constant(a, std::numeric_limits<hn::TFromV<V>>::min());
  return hn::IfThenZeroElse(a < least, hn::Exp(d, constant(a, exponent) * hn::Log(d, hn::Max(a, least))));
}

#include "costs/all.inc"

/// Vectors per panel. With kTileRows of each, the sums fill three quarters of the registers.
constexpr int kPanelVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

template <class T>
constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
using Vec = hn::Vec<hn::ScalableTag<T>>;

template <class T>
HWY_INLINE T largest_lane(Vec<T> v) {
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<T>(), v));
}

/// Calls `visit(row, vector)` for a register tile, unrolled.
template <class Visit>
HWY_INLINE void for_each_vector(Visit visit) {
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) visit(r, v);
  }
}

template <class T, class F>
HWY_FLATTEN void score_tile(const ScoreTile<T>& tile) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kPanel = kPanelVectors * kLanes<T>;
  const F formula{{tile.parameter}};
  const std::int64_t dimension = tile.dimension;
  const T* rows[kTileRows];
  T* scores[kTileRows];
  Vec<T> maxima[kTileRows];
  for (int r = 0; r < kTileRows; ++r) {
    rows[r] = tile.rows[r];
    scores[r] = tile.scores[r];
    maxima[r] = hn::Set(d, std::numeric_limits<T>::lowest());
  }
  const T* panel = tile.panels;
  const T* bias = tile.bias;
  const char* prefetch = tile.prefetch != nullptr ? tile.prefetch : reinterpret_cast<const char*>(panel);
  const std::int64_t count = tile.count;
  const std::int64_t next_scores = tile.next_scores;
  HWY_ALIGN T earlier[kTileRows][kPanel] = {};

  for (std::int64_t first = 0; first < count; first += kPanel) {
    if (next_scores != 0) {
#pragma GCC unroll 6
      for (const T* row : scores) {
#pragma GCC unroll 4
        for (std::int64_t j = 0; j < kPanel; j += 64 / sizeof(T))
          __builtin_prefetch(row + next_scores + first + j, 1, 2);
      }
    }
    Vec<T> sums[kTileRows][kPanelVectors];
    for (std::int64_t start = 0;; start += kSummedApart) {
      for_each_vector([&](int r, int v) HWY_ATTR { sums[r][v] = hn::Zero(d); });
      const std::int64_t end = std::min(start + kSummedApart, dimension);
      std::int64_t k = start;
      do {
        Vec<T> y[kPanelVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kPanelVectors; ++v) y[v] = hn::Load(d, panel + k * kPanel + v * kLanes<T>);
        __builtin_prefetch(prefetch + k * 64, 0, 2);
        for_each_vector([&](int r, int v)
                            HWY_ATTR { sums[r][v] = formula.add(sums[r][v], hn::Set(d, rows[r][k]), y[v]); });
      } while (++k != end);
      if (start > 0)
        for_each_vector([&](int r, int v)
                            HWY_ATTR { sums[r][v] += hn::Load(d, earlier[r] + v * kLanes<T>); });
      if (end == dimension) break;
      for_each_vector([&](int r, int v) HWY_ATTR { hn::Store(sums[r][v], d, earlier[r] + v * kLanes<T>); });
    }
    panel += dimension * kPanel;
    prefetch += dimension * 64;

    const Vec<T> slope = hn::Set(d, tile.slope);
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) {
      const std::int64_t j = first + v * kLanes<T>;
      const Vec<T> offset = hn::Load(d, bias + j);
#pragma GCC unroll 6
      for (int r = 0; r < kTileRows; ++r) {
        Vec<T> score;
        if constexpr (std::is_same_v<F, Dot>) {
          score = hn::MulAdd(slope, sums[r][v], offset);  // The two minus signs cancel.
        } else {
          score = hn::NegMulAdd(slope, formula.finish(sums[r][v]), offset);
        }
        maxima[r] = hn::Max(maxima[r], score);
        hn::Store(score, d, scores[r] + j);
      }
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) tile.maxima[r] = largest_lane<T>(maxima[r]);
}

template <class T>
void rescore_tile(const ScoreTile<T>& tile) {
  const hn::ScalableTag<T> d;
  const Vec<T> slope = hn::Set(d, tile.slope);
  const T* bias = tile.bias;
  const std::int64_t count = tile.count;
  for (int r = 0; r < kTileRows; ++r) {
    const T* costs = tile.rows[r];
    T* scores = tile.scores[r];
    Vec<T> even = hn::Set(d, std::numeric_limits<T>::lowest());
    Vec<T> odd = even;
    for (std::int64_t j = 0; j < count; j += 2 * kLanes<T>) {
      const std::int64_t next = j + kLanes<T>;
      const Vec<T> first = hn::NegMulAdd(slope, hn::Load(d, costs + j), hn::Load(d, bias + j));
      const Vec<T> second = hn::NegMulAdd(slope, hn::Load(d, costs + next), hn::Load(d, bias + next));
      even = hn::Max(even, first);
      odd = hn::Max(odd, second);
      hn::Store(first, d, scores + j);
      hn::Store(second, d, scores + next);
    }
    tile.maxima[r] = largest_lane<T>(hn::Max(even, odd));
  }
}

template <class T, class F>
void score_with(const ScoreTile<T>& tile) {
  if (tile.power == 1) return score_tile<T, F>(tile);
  // The plain costs first, then their powers in place.
  const hn::ScalableTag<T> d;
  HWY_ALIGN static constexpr T kNoBias[kMostChunk] = {};
  ScoreTile<T> plain = tile;
  plain.bias = kNoBias;
  plain.slope = -1;
  score_tile<T, F>(plain);
  for (int r = 0; r < kTileRows; ++r) {
    for (std::int64_t j = 0; j < tile.count; j += kLanes<T>) {
      hn::Store(to_power(hn::Load(d, tile.scores[r] + j), tile.power), d, tile.scores[r] + j);
    }
  }
  ScoreTile<T> raised = tile;
  raised.rows = tile.scores;
  rescore_tile(raised);
}

template <class T>
typename Kernels<T>::Score find_score(int formula) {
  typename Kernels<T>::Score found = nullptr;
  Formulas::visit(formula, 0, [&]<class F>(const F&) { found = &score_with<T, F>; });
  return found;
}

}  // namespace stot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
