#pragma once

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
  for (Index k = 0; k < dimension; ++k) sum = formula.add(sum, x[k], y[k]);
  return to_power(formula.finish(sum), power);
}

/// The points that a built-in cost compares.
Matrix embed_points(const Cost& cost, const Cost::PointsView& points);

}  // namespace stot::scalar
