#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "solvers/oracle.h"
#include "stot/core/samplers.h"

namespace stot::testing {
namespace {

/// The uniform distribution on [0, 1] against sorted points, where a potential's cells have a closed form.
struct LineProblem {
  Vector points;
  Vector weights;

  LineProblem(Index m, std::uint64_t seed)
      : points(Vector::LinSpaced(m, -0.5, 2) + 0.2 / m * normal_points(m, 1, seed)),
        weights(lognormal_weights(m, 0.5, seed)) {}

  Problem problem(std::uint64_t seed) const {
    return {uniform_sampler(1, seed), make_source(points, weights)};
  }

  double chi(const Vector& g) const {
    double sum = 0;
    for (Index j = 0; j < points.size(); ++j) {
      double left = 0;
      double right = 1;
      for (Index k = 0; k < points.size(); ++k) {
        if (k == j) continue;
        const double border =
            (points[k] * points[k] - points[j] * points[j] - g[k] + g[j]) / (2 * (points[k] - points[j]));
        (k < j ? left : right) = k < j ? std::max(left, border) : std::min(right, border);
      }
      sum += std::pow(std::max(right - left, 0.0) - weights[j], 2) / weights[j];
    }
    return std::sqrt(sum);
  }

  double value() const {
    double sum = 0;
    double left = 0;
    for (Index j = 0; j < points.size(); left += weights[j++]) {
      sum += (std::pow(left + weights[j] - points[j], 3) - std::pow(left - points[j], 3)) / 3;
    }
    return sum;
  }
};

TEST(Asgd, EndlessLineMatchesTheClosedForm) {
  const LineProblem line(12, 1);
  const Result result = solve(line.problem(1), {.tolerance = 0.1});
  ASSERT_TRUE(result.converged());
  EXPECT_EQ(result.method, "asgd");
  EXPECT_LE(line.chi(result.potential), *result.marginal_error);
  EXPECT_NEAR(*result.value, line.value(), 4 * *result.value_stderr);
  EXPECT_FALSE(result.lower_bound || result.upper_bound);
}

TEST(Asgd, SlowErrorLimitCoversTheTrueError) {
  // Stopped by a budget, the true error is near the limit, which is where coverage can fail.
  for (const std::optional<Index> budget : {std::optional<Index>(), std::optional<Index>(8000)}) {
    int covered = 0;
    int near = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      const LineProblem line(30, seed);
      const Result result =
          solve(line.problem(seed),
                {.tolerance = budget ? 0 : 0.15, .max_samples = budget, .runtime = {.seed = seed}});
      covered += line.chi(result.potential) <= *result.marginal_error ? 1 : 0;
      near += line.chi(result.potential) >= *result.marginal_error / 5 ? 1 : 0;
      EXPECT_LE(result.samples, budget.value_or(result.samples));
    }
    EXPECT_GE(covered, 95);
    EXPECT_GE(near, 50);
  }
}

TEST(Asgd, SlowChiSquareStaysNearTheFloor) {
  double sum = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const LineProblem line(100, seed);
    sum +=
        std::pow(line.chi(solve(line.problem(seed), {.tolerance = 0, .max_samples = 200000}).potential), 2);
  }
  EXPECT_LE(sum / 5, 3 * 100 / 200000.0);
}

TEST(Asgd, SortedFiniteSourceConvergesInBothForms) {
  DenseProblem dense = gaussian_problem(1500, 20, 2, 0.3, 2);
  std::sort(dense.source.points.col(0).begin(), dense.source.points.col(0).end());
  const double value = *solve(dense.problem(), {.tolerance = 1e-7}).value;
  for (const bool textbook : {false, true}) {
    const Result result = solve(dense.problem(), {.method = "asgd", .textbook = textbook});
    ASSERT_TRUE(result.converged());
    const auto at = dense.figures_at(result.potential);
    EXPECT_LE(at.marginal_error, *result.marginal_error);
    EXPECT_NEAR(*result.value, at.semi_dual, 1e-9);
    EXPECT_NEAR(*result.value, value, 2e-3 * value);
  }
}

TEST(Asgd, SlowClusteredFiniteSourceNeedsFewPasses) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    DenseProblem dense = gaussian_problem(12000, 100, 4, 1, seed, 0);
    for (const Index k : {0, 1, 2}) {
      dense.source.points.col(k).segment(2500 * k, 4000).array() += 8;
      dense.target.points.col(k).segment(15 * k, 50).array() += 8;
    }
    const Result result = solve(dense.problem(), {.method = "asgd", .runtime = {.seed = seed}});
    EXPECT_TRUE(result.converged());
    EXPECT_LE(dense.figures_at(result.potential).marginal_error, *result.marginal_error);
    EXPECT_LE(result.passes, 15);
  }
}

TEST(Asgd, SlowSquareProblemAtASmallEpsilonConverges) {
  const DenseProblem dense = gaussian_problem(400, 400, 32, 0.05, 1, 0);
  const Result result = solve(dense.problem(), {.method = "asgd"});
  EXPECT_TRUE(result.converged());
  EXPECT_LE(dense.figures_at(result.potential).marginal_error, *result.marginal_error);
  EXPECT_LE(result.passes, 100);
}

TEST(Asgd, FarTargetsAndSeparateClustersConverge) {
  Measure target = normal_measure(40, 3, 3, 1);
  target.points.topRows(4).array() += 30;
  target.points.array() += 1000;
  EXPECT_TRUE(solve({gaussian_sampler(3, 1), make_source(target.points, target.weights)}, {.tolerance = 0.1})
                  .converged());
  const SourcePtr clusters =
      mixture_sampler({{.mean = Vector::Zero(3)}, {.mean = Vector::Constant(3, 30), .weight = 0.5}}, 1);
  EXPECT_TRUE(solve({clusters, make_source(target.points, target.weights)}, {.tolerance = 0.1}).converged());
}

TEST(Asgd, SlowAtomsThatCannotBeSplitStall) {
  const Result result = solve(gaussian_problem(5, 8, 2, 0, 4).problem(), {.method = "asgd"});
  EXPECT_EQ(result.stop_reason, StopReason::stalled);
  EXPECT_GT(*result.marginal_error, 0.03);
}

}  // namespace
}  // namespace stot::testing
