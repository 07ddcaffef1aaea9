#include <gtest/gtest.h>

#include "solvers/oracle.h"
#include "stot/core/error.h"
#include "stot/solvers/evaluator.h"

namespace stot::testing {
namespace {

/// The result is converged, and its figures are those of the potential that it returns.
Result expect_honest_solve(const DenseProblem& dense, const Options& options = {}) {
  Result result = solve(dense.problem(), options);
  EXPECT_TRUE(result.converged()) << to_string(result.stop_reason);
  const auto at = dense.figures_at(result.potential);
  const double tolerance = options.tolerance.value_or(1e-3);
  EXPECT_LE(at.marginal_error, tolerance);
  EXPECT_NEAR(*result.marginal_error, at.marginal_error, tolerance / 10);
  EXPECT_NEAR(*result.value, at.semi_dual,
              (*result.value - *result.lower_bound) + 1e-12 * std::abs(at.semi_dual));
  EXPECT_LE(*result.upper_bound - *result.lower_bound, tolerance * std::abs(*result.value) + 1e-14);
  return result;
}

void expect_brackets(const Result& result, double value) {
  const double slack = 1e-11 * std::abs(value);
  EXPECT_LE(*result.lower_bound, value + slack);
  EXPECT_GE(*result.upper_bound, value - slack);
}

TEST(Entropic, SlowBoundsHoldOnQuantisedPoints) {
  constexpr Index kDimension = 784;
  for (const double level : {0.37, 0.83}) {
    // Large enough for float32. All pairs have one cost, which is then the value.
    const SourcePtr dark = make_source(Matrix::Zero(260, kDimension));
    const SourcePtr bright = make_source(Matrix::Constant(260, kDimension, level));
    expect_brackets(solve({dark, bright, Cost::parse("cityblock"), 5}), kDimension * level);
    expect_brackets(solve({dark, bright, Cost::parse("euclidean"), 0.5}), 28 * level);
  }
}

struct Variant {
  const char* method;
  bool textbook = false;
};

void PrintTo(const Variant& variant, std::ostream* stream) {
  *stream << variant.method << (variant.textbook ? "-textbook" : "");
}

class EveryMethod : public ::testing::TestWithParam<Variant> {
 protected:
  static Options options() { return {.method = GetParam().method, .textbook = GetParam().textbook}; }
};

TEST_P(EveryMethod, FindsTheOptimumForEachCost) {
  for (const char* cost : {"sqeuclidean", "euclidean", "cityblock", "cosine", "dot", "minkowski:3"}) {
    SCOPED_TRACE(cost);
    DenseProblem dense = gaussian_problem(45, 31, 3, 0.4, 1);
    dense.cost = Cost::parse(cost);
    const auto optimum = dense.optimum();
    const Result result = expect_honest_solve(dense, options());
    expect_brackets(result, optimum.value);
    EXPECT_NEAR(*result.transport_cost, optimum.transport_cost, 1e-3 * std::abs(optimum.value));
  }
}

TEST_P(EveryMethod, BoundsHoldUnderAnyBudget) {
  const DenseProblem dense = gaussian_problem(40, 30, 2, 0.2, 2);
  const double value = dense.optimum().value;
  for (const double passes : {0.5, 1.0, 2.0, 3.0, 4.5}) {
    Options limited = options();
    limited.max_passes = passes;
    limited.tolerance = 1e-9;
    const Result result = solve(dense.problem(), limited);
    EXPECT_EQ(result.stop_reason, StopReason::max_passes);
    EXPECT_LE(result.passes, passes < 2 ? passes + 1 : passes);
    EXPECT_NEAR(*result.marginal_error, dense.figures_at(result.potential).marginal_error, 1e-9);
    expect_brackets(result, value);
  }
}

TEST_P(EveryMethod, CostMatrixWithEmptyRowsAndColumnsMatchesThePoints) {
  DenseProblem dense = gaussian_problem(40, 25, 2, 0.5, 3);
  for (Measure* cloud : {&dense.source, &dense.target}) {
    cloud->weights[3] = cloud->weights[11] = 0;
    cloud->weights /= cloud->weights.sum();
  }
  const double value = dense.optimum().value;
  const Result from_points = expect_honest_solve(dense, options());
  const Matrix negative = dense.costs().array() - 10;
  const Result from_matrix = solve(cost_matrix_problem(make_source(negative, 7 * dense.source.weights),
                                                       dense.target.weights, dense.epsilon),
                                   options());
  expect_brackets(from_points, value);
  expect_brackets(from_matrix, value - 10);
  // A target without weight gets the c-transform, like any other at the optimum.
  for (const Result* result : {&from_points, &from_matrix}) {
    const Vector transform = dense.soft_minimum(dense.costs(), result->potential, dense.target.weights);
    EXPECT_NEAR(result->potential[3],
                dense.soft_minimum(dense.costs().transpose(), transform, dense.source.weights)[3], 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(Entropic, EveryMethod,
                         ::testing::Values(Variant{"newton"}, Variant{"sag"}, Variant{"saga"},
                                           Variant{"sinkhorn"}, Variant{"sag", true}, Variant{"saga", true},
                                           Variant{"sinkhorn", true}));

TEST(Entropic, SlowWildScalesAndWeightsAgreeAcrossMethods) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    DenseProblem dense = gaussian_problem(1 + random.below(60), 1 + random.below(60), 1 + random.below(5),
                                          std::pow(10, 2 - 5 * random.uniform()), seed, 6 * random.uniform());
    const double scale = std::pow(10, 20 * random.uniform() - 10);
    const double offset = seed % 3 == 0 ? 1e5 : 0;
    dense.source.points = (dense.source.points.array() + offset) * scale;
    dense.target.points = (dense.target.points.array() + offset) * scale;
    dense.epsilon *= scale * scale;
    const Result tight = expect_honest_solve(dense, {.tolerance = 1e-7});
    for (const char* method : {"newton", "sag", "saga"}) {
      SCOPED_TRACE(method);
      const Result result = expect_honest_solve(dense, {.method = method});
      EXPECT_LE(*result.lower_bound, *tight.upper_bound);
      EXPECT_GE(*result.upper_bound, *tight.lower_bound);
    }
    // Regularisation adds between 0 and epsilon times the smaller entropy of the weights.
    const double exact = *solve({dense.problem().source, dense.problem().target}).value;
    EXPECT_GE(*tight.upper_bound, exact * (1 - 1e-9));
    EXPECT_LE(*tight.lower_bound, exact * (1 + 1e-9) + dense.epsilon * std::log(60));
  }
}

/// The objective of the plan at `potential`, once its surplus is shared among the deficits.
double repaired_objective(const DenseProblem& dense, const Vector& potential) {
  const Matrix costs = dense.costs();
  const Vector& b = dense.target.weights;
  const Matrix product = dense.source.weights * b.transpose();
  Matrix plan =
      (((-costs).rowwise() + potential.transpose()) / dense.epsilon).array().exp() * product.array();
  const Vector row_factors = dense.source.weights.cwiseQuotient(plan.rowwise().sum());
  plan = row_factors.asDiagonal() * plan;
  const Vector kept = b.cwiseQuotient(plan.colwise().sum().transpose()).cwiseMin(1);
  plan = plan * kept.asDiagonal();
  const Vector deficit = (b - plan.colwise().sum().transpose()).cwiseMax(0);
  const Vector freed = (dense.source.weights - plan.rowwise().sum()).cwiseMax(0);
  plan += freed * deficit.transpose() / deficit.sum();
  return (plan.array() * (costs.array() + dense.epsilon * (plan.array() / product.array()).log())).sum();
}

TEST(Entropic, UpperBoundThatNeedsNoPassCoversTheRepairedPlan) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    DenseProblem dense = gaussian_problem(60, 40, 1 + 3 * (seed % 4), 1, seed);
    // The bound is tight where all rows are alike.
    dense.source.points = dense.source.points.array() * (seed < 8 ? 0.01 : 1) + 0.5 * (seed % 3);
    const Result result = solve(dense.problem(), {.method = "sinkhorn", .textbook = true, .max_passes = 1});
    EXPECT_LE(repaired_objective(dense, result.potential), *result.upper_bound) << seed;
  }
}

TEST(Entropic, ShiftedCloudCostsTheSquaredShift) {
  DenseProblem dense = gaussian_problem(300, 300, 3, 0.1, 4, 0);
  dense.target = dense.source;
  const double unshifted = *solve(dense.problem(), {.tolerance = 1e-8}).value;
  dense.target.points.col(1).array() += 1000;
  EXPECT_NEAR(*expect_honest_solve(dense).value - 1e6, unshifted, 1e-3 * unshifted);
}

TEST(Entropic, GaussiansOnALineMatchTheClosedForm) {
  const auto grid = [](double mean, double deviation, Index size) {
    const Vector z = Vector::LinSpaced(size, -7, 7);
    const Vector density = (-z.array().square() / 2).exp();
    return Measure{Matrix((mean + deviation * z.array()).matrix()), density / density.sum()};
  };
  const DenseProblem dense{grid(0, 1, 150), grid(2, 1.5, 170), 0.8};
  // The optimal coupling is Gaussian, with the correlation that minimises cost plus mutual information.
  const double ratio = dense.epsilon / (4 * 1.5);
  const double correlation = std::sqrt(1 + ratio * ratio) - ratio;
  const double cost = 4 + 1 + 1.5 * 1.5 - 2 * 1.5 * correlation;
  const Result result = expect_honest_solve(dense, {.tolerance = 1e-7});
  EXPECT_NEAR(*result.transport_cost, cost, 1e-6);
  EXPECT_NEAR(*result.value, cost - dense.epsilon / 2 * std::log(1 - correlation * correlation), 1e-6);
}

TEST(Entropic, ValueIsInvariantUnderPermutationTranslationScaleAndSwap) {
  const DenseProblem dense = gaussian_problem(500, 150, 4, 0.1, 5);
  const double value = *solve(dense.problem(), {.tolerance = 1e-7}).value;
  DenseProblem moved = dense;
  for (Measure* cloud : {&moved.source, &moved.target}) {
    *cloud = {(cloud->points.colwise().reverse().array() - 5e4) * 1e-6, cloud->weights.reverse()};
  }
  moved.epsilon *= 1e-12;
  expect_brackets(expect_honest_solve(moved), value * 1e-12);
  std::swap(moved.source, moved.target);
  const Result swapped = expect_honest_solve(moved);
  expect_brackets(swapped, value * 1e-12);
  const Result again = expect_honest_solve(moved, {.initial_potential = swapped.potential});
  EXPECT_LE(again.passes, 3);
}

TEST(Entropic, GradientMatchesFiniteDifferences) {
  const DenseProblem dense = gaussian_problem(30, 12, 2, 0.3, 6);
  Evaluator evaluate(dense.problem());
  const Vector potential = normal_points(12, 1, 7);
  const Vector gradient = dense.target.weights - evaluate(potential).mass;
  for (Index j = 0; j < 12; ++j) {
    const Vector nudge = 1e-5 * Vector::Unit(12, j);
    EXPECT_NEAR((evaluate(potential + nudge).value - evaluate(potential - nudge).value) / 2e-5, gradient[j],
                1e-8);
  }
}

TEST(Entropic, SlowHardGeometriesNeedFewPasses) {
  const auto expect_quick = [](const char* name, const DenseProblem& dense) {
    SCOPED_TRACE(name);
    for (const Device device : {Device::cpu, Device::reference}) {
      EXPECT_LE(expect_honest_solve(dense, {.runtime = {.device = device}}).passes, 70);
    }
  };
  DenseProblem dense = gaussian_problem(300, 260, 3, 0.05, 8, 0);
  dense.source.points.topRows(20).array() += 100;
  dense.target.points.topRows(25).array() += 100;
  expect_quick("mass that must cross a gap", dense);

  dense = gaussian_problem(280, 280, 3, 0.05, 9, 0);
  dense.source.points.row(0).setConstant(1e6);
  expect_quick("an outlier in the source", dense);
  dense.target.points.row(7).setConstant(1e6);
  expect_quick("an outlier in both", dense);
  dense.source.points.row(0).setZero();
  expect_quick("an outlier in the target", dense);

  dense = gaussian_problem(300, 260, 2, 0.02, 10, 0);
  dense.source.points = dense.source.points.array().cube();
  dense.target.points = dense.target.points.array().cube();
  expect_quick("heavy tails", dense);

  expect_quick("vanishing weights", gaussian_problem(300, 260, 3, 0.02, 11, 25));
  expect_quick("small epsilon", gaussian_problem(300, 260, 3, 1e-4, 12, 0));
  expect_quick("huge epsilon", gaussian_problem(300, 260, 3, 1e9, 13));
  expect_quick("many sources", gaussian_problem(20000, 5, 2, 0.01, 14));
  expect_quick("many targets", gaussian_problem(5, 20000, 2, 0.01, 15));
}

TEST(Entropic, UnbalancedMatchesTheOracle) {
  constexpr double kHard = std::numeric_limits<double>::infinity();
  for (const Penalties penalties : {Penalties{1, 1}, {0.1, 20}, {kHard, 2}, {2, kHard}, {30, 30}}) {
    DenseProblem dense = gaussian_problem(30, 22, 2, 0.3, 16);
    dense.unbalanced = penalties;
    const auto optimum = dense.optimum();
    for (const char* method : {"newton", "sinkhorn", "sag", "saga"}) {
      SCOPED_TRACE(::testing::Message() << method << " " << penalties.source << " " << penalties.target);
      const Result result = solve(dense.problem(), {.method = method});
      ASSERT_TRUE(result.converged());
      expect_brackets(result, optimum.value);
      EXPECT_LE(*result.upper_bound - *result.lower_bound, 1e-3 * optimum.value);
      EXPECT_NEAR(*result.transport_cost, dense.figures_at(result.potential).transport_cost, 1e-9);
      expect_brackets(solve(dense.problem(), {.method = method, .max_passes = 2}), optimum.value);
    }
  }
}

TEST(Entropic, ScaleOfTheCosts) {
  const DenseProblem dense = gaussian_problem(60, 50, 3, 0, 17);
  const double mean = dense.source.weights.dot(dense.costs() * dense.target.weights);
  EXPECT_NEAR(mean_cost(dense.problem()), mean, 1e-12 * mean);
  EXPECT_GT(suggest_epsilon(dense.problem()), 0.01 * mean);
  EXPECT_LT(suggest_epsilon(dense.problem()), 0.1 * mean);
}

}  // namespace
}  // namespace stot::testing
