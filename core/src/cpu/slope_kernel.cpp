// Differentiates the cost formulas by evaluating them on dual numbers. Compiled once per instruction set.

#include "cpu/slope_kernel.h"

#include "costs/formula.h"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/slope_kernel.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "cpu/score-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stot::cpu::HWY_NAMESPACE {

struct Dual {
  Vec<double> value;
  Vec<double> slope;
};

/// Zero where the denominator is, which is a kink.
HWY_INLINE Vec<double> guarded_quotient(Vec<double> numerator, Vec<double> denominator) {
  return hn::IfThenElseZero(denominator > constant(denominator, 0), numerator / denominator);
}

HWY_INLINE Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
HWY_INLINE Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
HWY_INLINE Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
HWY_INLINE Dual mul_add(Dual a, Dual b, Dual c) { return a * b + c; }
HWY_INLINE Dual constant(Dual like, double value) {
  return {constant(like.value, value), constant(like.value, 0)};
}
HWY_INLINE Dual absolute(Dual a) {
  const Vec<double> zero = constant(a.value, 0);
  return {hn::Abs(a.value),
          hn::IfThenElse(a.value < zero, hn::Neg(a.slope), hn::IfThenElseZero(a.value > zero, a.slope))};
}
HWY_INLINE Dual smaller(Dual a, Dual b) {
  return {hn::Min(a.value, b.value), hn::IfThenElse(a.value < b.value, a.slope, b.slope)};
}
HWY_INLINE Dual root(Dual a) {
  const Vec<double> value = root(a.value);
  return {value, guarded_quotient(a.slope, value + value)};
}
HWY_INLINE Dual arcsine(Dual a) {
  return {arcsine(a.value), guarded_quotient(a.slope, root(constant(a.value, 1) - a.value * a.value))};
}
HWY_INLINE Dual to_power(Dual a, double exponent) {
  if (exponent == 1) return a;
  const Vec<double> value = to_power(a.value, exponent);
  return {value, guarded_quotient(constant(value, exponent) * value * a.slope, a.value)};
}

// A formula's sum has one term per coordinate, so the chain rule needs only finish' and each term's slope.
template <class F>
void mix_slopes_of(const F& formula, const SlopeRequest& request) {
  const hn::ScalableTag<double> d;
  constexpr std::int64_t kWidth = kLanes<double>;
  constexpr std::int64_t kPanel = kPanelVectors * kWidth;
  const Vec<double> zero = hn::Zero(d);
  const Vec<double> one = hn::Set(d, 1);
  const std::int64_t dimension = request.dimension;
  double* totals = request.scratch;
  std::fill_n(totals, dimension * kWidth, 0);
  for (std::int64_t first = 0; first < request.count; first += kPanel) {
    const double* panel = request.panels + first * dimension;
    Vec<double> factors[kPanelVectors];
    for (auto& sum : factors) sum = zero;
    for (std::int64_t k = 0; k < dimension; ++k) {
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        factors[v] =
            formula.add(factors[v], hn::Set(d, request.row[k]), hn::Load(d, panel + k * kPanel + v * kWidth));
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) {
      const Dual cost = to_power(formula.finish(Dual{factors[v], one}), request.power);
      factors[v] = cost.slope * hn::Load(d, request.shares + first + v * kWidth);
    }
    for (std::int64_t k = 0; k < dimension; ++k) {
      Vec<double> total = hn::Load(d, totals + k * kWidth);
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        const Dual term = formula.add(Dual{zero, zero}, Dual{hn::Set(d, request.row[k]), one},
                                      Dual{hn::Load(d, panel + k * kPanel + v * kWidth), zero});
        total = hn::MulAdd(factors[v], term.slope, total);
      }
      hn::Store(total, d, totals + k * kWidth);
    }
  }
  for (std::int64_t k = 0; k < dimension; ++k) {
    request.gradient[k] = hn::GetLane(hn::SumOfLanes(d, hn::Load(d, totals + k * kWidth)));
  }
}

void mix_slopes_here(const SlopeRequest& request) {
  Formulas::visit(request.formula, request.parameter,
                  [&](const auto& formula) { mix_slopes_of(formula, request); });
}

}  // namespace stot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stot::cpu {

HWY_EXPORT(mix_slopes_here);

void mix_slopes(const SlopeRequest& request) { HWY_DYNAMIC_DISPATCH(mix_slopes_here)(request); }

}  // namespace stot::cpu
#endif
