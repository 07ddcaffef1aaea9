#pragma once

#include <gtest/gtest.h>

#include "stot/core/random.h"
#include "stot/solvers/solve.h"

namespace stot::exact_test {

/// LEMON's optimal value for whole-number costs and weights.
double lemon_value(const Matrix& costs, const Vector& a, const Vector& b);

Matrix normal_points(Random& random, Index rows, Index dimension);
/// Whole numbers in [lowest, highest].
Matrix whole_numbers(Random& random, Index rows, Index columns, Index lowest, Index highest);
/// Whole numbers in [0, highest] that are not all zero.
Vector counts(Random& random, Index size, Index highest);
Vector log_normal(Random& random, Index size, double sigma);

/// Two clouds, or a cost matrix `x`, with all their costs at hand.
struct Instance {
  Matrix x;
  Matrix y;
  Vector a = Vector::Ones(x.rows());
  Vector b = Vector::Ones(y.rows());
  Cost cost;

  static Instance from_costs(Matrix costs, Vector a, Vector b);
  Problem problem() const;
  Matrix costs() const;
  Result solve(Options options = {}) const;
};

/// The plan is a coupling, and costs what the result says.
testing::AssertionResult is_feasible(const Instance& instance, const Result& result);
/// The plan and the potentials are feasible and agree to 1e-9, which proves both optimal.
testing::AssertionResult is_proved(const Instance& instance, const Result& result);

}  // namespace stot::exact_test
