#pragma once

#include <array>

#include "costs/formula.h"
#include "stot/core/cost.h"

/// The built-in costs on plain doubles.
namespace stot::scalar {

inline double mul_add(double a, double b, double c) { return a * b + c; }
inline double absolute(double a) { return std::abs(a); }
inline double smaller(double a, double b) { return std::min(a, b); }
inline double root(double a) { return std::sqrt(a); }
inline double arcsine(double a) { return std::asin(a); }
inline double to_power(double a, double exponent) { return exponent == 1 ? a : std::pow(a, exponent); }
inline double constant(double /*like*/, double value) { return value; }

#include "costs/all.inc"

template <class Visitor>
void visit_formula(const Cost& cost, Visitor visitor) {
  Formulas::visit(cost.formula(), cost.parameter(), visitor);
}

/// The cost between two points that are already embedded.
template <class F>
double embedded_cost(const F& formula, double power, const double* x, const double* y, Index dimension) {
  double sum = 0;
  Index k = 0;
  // Several sums at once, since one long chain of additions would wait on itself.
  constexpr Index kChains = 8;
  if (dimension >= 2 * kChains) {
    std::array<double, kChains> sums{};
    for (; k + kChains <= dimension; k += kChains) {
#pragma GCC unroll 8
      for (Index chain = 0; chain < kChains; ++chain)
        sums[chain] = formula.add(sums[chain], x[k + chain], y[k + chain]);
    }
    for (const double part : sums) sum += part;
  }
  for (; k < dimension; ++k) sum = formula.add(sum, x[k], y[k]);
  return to_power(formula.finish(sum), power);
}

/// The points that a built-in cost compares.
Matrix embed_points(const Cost& cost, const Cost::PointsView& points);

}  // namespace stot::scalar
