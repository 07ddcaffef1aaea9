// Coarse starts, skipping and the far field against a cost that hides the geometry from all of them.

#include <gtest/gtest.h>

#include "solvers/oracle.h"

namespace stot::testing {
namespace {

void expect_dense_confirmation(const DenseProblem& cloud) {
  const Result result = solve(cloud.problem());
  ASSERT_TRUE(result.converged()) << to_string(result.stop_reason);

  // Going on densely from there measures that potential first, and gives bounds of its own.
  Problem hidden = cloud.problem();
  hidden.cost = Cost::custom(
      "hidden", [](const Cost::PointsView& x, const Cost::PointsView& y, Eigen::Ref<Matrix> costs) {
        for (Index i = 0; i < x.rows(); ++i) {
          for (Index j = 0; j < y.rows(); ++j) {
            const double* from = x.data() + 2 * i;
            const double* to = y.data() + 2 * j;
            costs.data()[i * costs.outerStride() + j] =
                (from[0] - to[0]) * (from[0] - to[0]) + (from[1] - to[1]) * (from[1] - to[1]);
          }
        }
      });
  const Result dense =
      solve(hidden, {.tolerance = 0, .max_passes = 2, .initial_potential = result.potential});
  const TracePoint& same_potential = dense.trace.front();
  EXPECT_NEAR(*result.marginal_error, same_potential.marginal_error, 1e-4);
  EXPECT_NEAR(*result.value, same_potential.value,
              *result.value - *result.lower_bound + 1e-12 * *result.value);
  EXPECT_GE(*result.upper_bound, *dense.lower_bound);
}

class LargeClouds : public ::testing::TestWithParam<double> {
 protected:
  static DenseProblem clouds(std::uint64_t seed, double sigma = 0.5) {
    return gaussian_problem(5000, 4400, 2, GetParam(), seed, sigma);
  }
};

TEST_P(LargeClouds, SlowFarApartClusters) {
  DenseProblem cloud = clouds(1);
  cloud.source.points.topRows(1500).array() += 60;
  cloud.target.points.topRows(900).array() += 60;
  expect_dense_confirmation(cloud);
}

TEST_P(LargeClouds, SlowOutliers) {
  DenseProblem cloud = clouds(2);
  cloud.source.points.row(5) << 300, -40;
  cloud.target.points.row(9) << -200, 100;
  expect_dense_confirmation(cloud);
}

TEST_P(LargeClouds, SlowVanishingWeights) {
  DenseProblem cloud = clouds(3, 3);
  cloud.source.weights.head(300).setZero();
  cloud.target.weights.head(200).setZero();
  cloud.target.weights.tail(200) *= 1e-200;
  expect_dense_confirmation(cloud);
}

INSTANTIATE_TEST_SUITE_P(Epsilons, LargeClouds, ::testing::Values(0.5, 0.005));

}  // namespace
}  // namespace stot::testing
