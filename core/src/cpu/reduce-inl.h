// What is done to a chunk of scores. Compiled once per instruction set.

#if defined(STOT_CPU_REDUCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STOT_CPU_REDUCE_INL_H
#undef STOT_CPU_REDUCE_INL_H
#else
#define STOT_CPU_REDUCE_INL_H
#endif

#include <array>
#include <bit>

#include "cpu/score-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stot::cpu::HWY_NAMESPACE {

/// 2^x on [-1/2, 1/2], lowest power first: a minimax fit to 1e-7 for float, the Taylor series for double.
template <class T>
constexpr auto kExp2Series = [] {
  if constexpr (sizeof(T) == 4) {
    return std::array<T, 6>{1, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151299F, 0.00132647273F};
  } else {
    std::array<T, 13> terms{1};
    for (size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] * std::numbers::ln2 / k;
    return terms;
  }
}();

/// z minus the nearest whole number, and that number in the form that scale_by() takes.
template <class T>
HWY_INLINE Vec<T> split_whole(Vec<T> z, Vec<T>& whole) {
#if HWY_TARGET <= HWY_AVX3
  Vec<T> fraction;
  if constexpr (sizeof(T) == 4) {
    fraction.raw = _mm512_reduce_ps(z.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  } else {
    fraction.raw = _mm512_reduce_pd(z.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  }
  whole = z - fraction;
  return fraction;
#else
  // Adding this rounds z, and leaves the whole number in the lowest bits.
  const Vec<T> rounder = constant(z, 1.5 / std::numeric_limits<T>::epsilon());
  whole = z + rounder;
  return z - (whole - rounder);
#endif
}

/// value * 2^whole.
template <class T>
HWY_INLINE Vec<T> scale_by(Vec<T> value, Vec<T> whole) {
#if HWY_TARGET <= HWY_AVX3
  if constexpr (sizeof(T) == 4) {
    return {_mm512_scalef_ps(value.raw, whole.raw)};
  } else {
    return {_mm512_scalef_pd(value.raw, whole.raw)};
  }
#else
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> integers;
  const auto exponent = hn::ShiftLeft<std::numeric_limits<T>::digits - 1>(hn::BitCast(integers, whole));
  return hn::BitCast(d, hn::BitCast(integers, value) + exponent);
#endif
}

template <class T>
HWY_INLINE T sum_of_lanes(Vec<T> v) {
  return hn::GetLane(hn::SumOfLanes(hn::ScalableTag<T>(), v));
}

/// One bit per lane.
template <class T, class Mask>
HWY_INLINE std::uint64_t bits_of(Mask mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(hn::ScalableTag<T>(), mask, bytes);
  return bytes[0] + 256U * bytes[1];
}

template <class T>
Exponentials<T> exponentiate(T* scores, std::int64_t count, T shift, const T* ahead) {
  const hn::ScalableTag<T> d;
  const Vec<T> top = hn::Set(d, shift);
  const Vec<T> least = hn::Set(d, kLeastExponent<T>);
  Vec<T> sums[2] = {hn::Zero(d), hn::Zero(d)};
  Vec<T> moments[2] = {hn::Zero(d), hn::Zero(d)};
  constexpr int kDegree = kExp2Series<T>.size() - 1;
  // The vectors of a panel go through each step together, which hides the length of the chain.
  for (T* panel = scores; panel < scores + count; panel += kPanelVectors * kLanes<T>) {
    if (ahead != nullptr) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < kPanelVectors * kLanes<T>; j += 64 / sizeof(T))
        __builtin_prefetch(ahead + (panel - scores) + j, 0, 2);
    }
    Vec<T> z[kPanelVectors];
    Vec<T> whole[kPanelVectors];
    Vec<T> fraction[kPanelVectors];
    Vec<T> series[kPanelVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) {
      z[v] = hn::Max(hn::Load(d, panel + v * kLanes<T>) - top, least);
      fraction[v] = split_whole<T>(z[v], whole[v]);
      series[v] = hn::Set(d, kExp2Series<T>[kDegree]);
    }
#pragma GCC unroll 12
    for (int k = kDegree - 1; k >= 0; --k) {
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v)
        series[v] = hn::MulAdd(series[v], fraction[v], hn::Set(d, kExp2Series<T>[k]));
    }
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) {
      const Vec<T> term = scale_by<T>(series[v], whole[v]);
      hn::Store(term, d, panel + v * kLanes<T>);
      sums[v % 2] = sums[v % 2] + term;
      moments[v % 2] = hn::MulAdd(term, z[v], moments[v % 2]);
    }
  }
  return {sum_of_lanes<T>(sums[0] + sums[1]), sum_of_lanes<T>(moments[0] + moments[1])};
}

template <class T, bool kSquared>
void add_rows(const T* const* terms, const T* weights, std::int64_t count, T* sums) {
  const hn::ScalableTag<T> d;
  const T* rows[kTileRows];
  Vec<T> factors[kTileRows];
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    rows[r] = terms[r];
    factors[r] = hn::Set(d, weights[r]);
  }
  for (std::int64_t j = 0; j < count; j += kLanes<T>) {
    // The tile is summed first, so that the running sum is rounded once.
    Vec<T> sum = hn::Zero(d);
#pragma GCC unroll 6
    for (int r = 0; r < kTileRows; ++r) {
      const Vec<T> term = hn::Load(d, rows[r] + j);
      sum = kSquared ? hn::MulAdd(factors[r] * term, factors[r] * term, sum)
                     : hn::MulAdd(factors[r], term, sum);
    }
    hn::Store(hn::Load(d, sums + j) + sum, d, sums + j);
  }
}

template <class T>
void add_scaled(const T* HWY_RESTRICT terms, double scale, std::int64_t count, double* HWY_RESTRICT sums) {
  for (std::int64_t j = 0; j < count; ++j) sums[j] += scale * terms[j];
}

template <class T>
T dot(const T* left, const T* right, std::int64_t count) {
  const hn::ScalableTag<T> d;
  Vec<T> even = hn::Zero(d);
  Vec<T> odd = even;
  for (std::int64_t j = 0; j < count; j += 2 * kLanes<T>) {
    even = hn::MulAdd(hn::Load(d, left + j), hn::Load(d, right + j), even);
    odd = hn::MulAdd(hn::Load(d, left + j + kLanes<T>), hn::Load(d, right + j + kLanes<T>), odd);
  }
  return sum_of_lanes<T>(even + odd);
}

template <class T>
std::int64_t find_above(const T* scores, std::int64_t from, std::int64_t count, T threshold) {
  const hn::ScalableTag<T> d;
  const Vec<T> limit = hn::Set(d, threshold);
  std::int64_t j = from / kLanes<T> * kLanes<T>;
  for (auto passed = hn::FirstN(d, from - j); j < count; j += kLanes<T>, passed = hn::FirstN(d, 0)) {
    const auto above = hn::AndNot(passed, hn::Load(d, scores + j) > limit);
    if (!hn::AllFalse(d, above)) return j + hn::FindFirstTrue(d, above);
  }
  return count;
}

/// The k-th largest of the lanes' maxima is a floor for the k largest scores, and few columns reach it.
template <class T>
std::int64_t shortlist(const T* scores, std::int64_t count, std::int64_t k, T threshold, std::int32_t* kept) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kPanel = kPanelVectors * kLanes<T>;
  const Vec<T> lowest = hn::Set(d, std::numeric_limits<T>::lowest());
  Vec<T> columns[kPanelVectors];
  for (auto& column : columns) column = lowest;
  for (const T* panel = scores; panel < scores + count; panel += kPanel) {
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v)
      columns[v] = hn::Max(columns[v], hn::Load(d, panel + v * kLanes<T>));
  }
  Vec<T> lanes = lowest;
  for (const auto& column : columns) lanes = hn::Max(lanes, column);
  for (std::int64_t rank = 1; rank < k; ++rank)
    lanes = hn::IfThenElse(lanes == hn::MaxOfLanes(d, lanes), lowest, lanes);
  const T floor = std::max(largest_lane<T>(lanes), threshold);

  std::uint64_t reaching = 0;
#pragma GCC unroll 4
  for (int v = 0; v < kPanelVectors; ++v) {
    reaching |= bits_of<T>(columns[v] >= hn::Set(d, floor)) << (v * kLanes<T>);
  }
  std::int64_t found = 0;
  for (; reaching != 0; reaching &= reaching - 1) {
    for (std::int64_t j = std::countr_zero(reaching); j < count; j += kPanel) {
      kept[found] = static_cast<std::int32_t>(j);
      found += scores[j] >= floor ? 1 : 0;
    }
  }
  return found;
}

/// A stratum is one lane of kStratumVectors vectors. One random number u serves it: a target is kept
/// where the running sum of the chances passes u, u + 1, ... Most strata never reach u, and are
/// dismissed here at the price of a sum.
template <class T, bool kExtra>
std::int64_t draw_strata(const SketchDraw<T>& draw, std::int32_t* kept) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kSpan = kStratumVectors * kLanes<T>;
  constexpr std::int64_t kMostStrata = kMostChunk / kStratumVectors;
  const Vec<T> one = hn::Set(d, 1);
  const Vec<T> flat = hn::Set(d, draw.flat);
  const Vec<T> slope = hn::Set(d, draw.slope);
  T uniforms[kMostStrata];
  // Highway's Compress would list them, but below AVX-512 it takes longer than all the rest.
  std::uint64_t reached[kMostStrata / 64] = {};
  for (std::int64_t first = 0; first < draw.count; first += kSpan) {
    Vec<T> total = hn::Zero(d);
    for (std::int64_t j = first; j < std::min(first + kSpan, draw.count); j += kPanelVectors * kLanes<T>) {
      Vec<T> panel = hn::Zero(d);
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        const Vec<T> term = hn::Load(d, draw.terms + j + v * kLanes<T>);
        panel = kExtra
                    ? hn::MulAdd(term, hn::MulAdd(slope, hn::Load(d, draw.extra + j + v * kLanes<T>), flat),
                                 panel)
                    : panel + term;
      }
      total = total + panel;
    }
    const auto stratum = static_cast<std::uint64_t>(first / kStratumVectors);
    Vec<T> uniform = hn::LoadU(d, draw.noise + stratum) + hn::Set(d, draw.turn);
    uniform = uniform - hn::IfThenElseZero(uniform >= one, one);
    hn::StoreU(uniform, d, uniforms + stratum);
    reached[stratum / 64] |= bits_of<T>((kExtra ? total : total * flat) > uniform) << stratum % 64;
  }

  std::int64_t found = 0;
  for (std::int64_t word = 0; word < kMostStrata / 64; ++word) {
    for (std::uint64_t bits = reached[word]; bits != 0; bits &= bits - 1) {
      const std::int64_t stratum = 64 * word + std::countr_zero(bits);
      const std::int64_t start = stratum / kLanes<T> * kSpan + stratum % kLanes<T>;
      T running = 1 - uniforms[stratum];
      int passed = 0;
      for (std::int64_t j = start; j < std::min(start + kSpan, draw.count); j += kLanes<T>) {
        const T chance = draw.terms[j] * (kExtra ? draw.flat + draw.slope * draw.extra[j] : draw.flat);
        running += chance < 1 ? chance : T{1};
        const int whole = static_cast<int>(running);
        kept[found] = static_cast<std::int32_t>(j);
        found += whole > passed ? 1 : 0;
        passed = whole;
      }
    }
  }
  return found;
}

template <class T>
std::int64_t draw_targets(const SketchDraw<T>& draw, std::int32_t* kept) {
  return draw.extra != nullptr ? draw_strata<T, true>(draw, kept) : draw_strata<T, false>(draw, kept);
}

}  // namespace stot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
