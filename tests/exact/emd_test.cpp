#include <gtest/gtest.h>

#include "exact/oracle.h"

namespace stot::exact_test {
namespace {

void expect_matches_lemon(const Instance& instance) {
  const Result result = instance.solve();
  const double truth = lemon_value(instance.costs(), instance.a, instance.b);
  ASSERT_TRUE(is_proved(instance, result));
  EXPECT_NEAR(*result.value, truth, 1e-12 * (1 + std::abs(truth)));
  EXPECT_LE(*result.lower_bound, truth);
  EXPECT_GE(*result.upper_bound, truth);
}

/// Runs `check` on clouds whose costs are stored, and on clouds that go through the back end.
template <class Check>
void for_both_sizes(Check check) {
  for (const Index size : {40, 1030}) {
    SCOPED_TRACE(size);
    Random random(size);
    check(random, Instance{.x = normal_points(random, size, 3), .y = normal_points(random, size, 3)});
  }
}

TEST(Emd, MatchesLemonOnMatricesWithTiesZerosAndNegativeCosts) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Index n = 1 + random.below(40);
    const Index m = seed % 3 == 0 ? n : 1 + random.below(40);
    const Index range = std::array{0, 1, 3, 1000, 1'000'000}[seed % 5];
    Instance instance = Instance::from_costs(whole_numbers(random, n, m, seed % 2 == 0 ? 0 : -range, range),
                                             Vector::Ones(n), Vector::Ones(m));
    if (seed % 4 > 1) instance.a = counts(random, n, 3), instance.b = counts(random, m, 50);
    expect_matches_lemon(instance);
  }
}

TEST(Emd, SlowMatchesLemonOnAStreamedMatrix) {
  Random random(1);
  expect_matches_lemon(Instance::from_costs(whole_numbers(random, 1200, 1150, -1000, 1000),
                                            counts(random, 1200, 29), counts(random, 1150, 29)));
}

TEST(Emd, SlowIsProvedOnLargeLatticesOfEveryShape) {
  Random random(3);
  for (const char* cost : {"sqeuclidean", "cityblock"}) {
    for (const auto& [n, m] : {std::pair{1200, 1100}, {60'000, 20}, {20, 60'000}}) {
      const Instance instance{.x = whole_numbers(random, n, 2, -6, 6),
                              .y = whole_numbers(random, m, 2, -3, 12),
                              .a = counts(random, n, 99),
                              .b = counts(random, m, 99),
                              .cost = Cost::parse(cost)};
      EXPECT_TRUE(is_proved(instance, instance.solve())) << cost << " " << n << " x " << m;
    }
  }
}

TEST(Emd, MatchesLemonOnLatticesOfEveryShape) {
  Random random(2);
  for (const char* cost : {"sqeuclidean", "cityblock", "dot"}) {
    for (const auto& [n, m] : {std::pair{1, 1}, {1, 30}, {30, 1}, {60, 50}, {500, 7}, {7, 500}}) {
      for (const Index dimension : {1, 2}) {
        SCOPED_TRACE(testing::Message() << cost << " " << n << " x " << m << " x " << dimension);
        expect_matches_lemon({.x = whole_numbers(random, n, dimension, -6, 6),
                              .y = whole_numbers(random, m, dimension, -3, 12),
                              .a = counts(random, n, 9),
                              .b = counts(random, m, 9),
                              .cost = Cost::parse(cost)});
      }
    }
  }
}

TEST(Emd, IsProvedUnderWildScalesAndWeights) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Index n = 1 + random.below(50);
    const Index m = 1 + random.below(50);
    const Index dimension = 1 + random.below(4);
    const double scale = std::pow(10.0, random.below(200) - 100);
    const double spread = std::array{0.0, 1.0, 8.0}[seed % 3];
    const double unevenness = std::array{0.0, 1.0, 10.0, 60.0}[seed % 4];
    Instance instance{
        .x = scale * log_normal(random, n, spread).asDiagonal() * normal_points(random, n, dimension),
        .y = scale * log_normal(random, m, spread).asDiagonal() * normal_points(random, m, dimension),
        .a = log_normal(random, n, unevenness),
        .b = log_normal(random, m, unevenness),
        .cost = Cost::parse(seed % 5 < 3 ? "sqeuclidean" : "euclidean")};
    EXPECT_TRUE(is_proved(instance, instance.solve()));
  }
}

TEST(Emd, GivesAPermutationForEqualUniformClouds) {
  for_both_sizes([](Random&, const Instance& instance) {
    const Result result = instance.solve();
    EXPECT_TRUE(is_proved(instance, result));
    EXPECT_EQ(result.plan.mass.size(), instance.x.rows());
  });
}

TEST(Emd, SlowSharedFarOutlierChangesOnlyTheNormalisation) {
  for_both_sizes([](Random& random, Instance instance) {
    const Index size = instance.x.rows();
    for (const bool weighted : {false, true}) {
      if (weighted) instance.a = log_normal(random, size, 1), instance.b = log_normal(random, size, 1);
      instance.a[0] = instance.b[0] = 0;
      const double rest = *instance.solve().value;
      // The other weights agree with the outlier's only up to rounding.
      instance.a *= (size - 1) / instance.a.sum();
      instance.b *= (size - 1) / instance.b.sum();
      instance.a[0] = instance.b[0] = 1;
      instance.x.row(0) = instance.y.row(0).setConstant(1e12);
      const Result result = instance.solve();
      EXPECT_TRUE(is_proved(instance, result));
      EXPECT_NEAR(*result.value / rest, 1 - 1.0 / size, 1e-9);
    }
  });
}

TEST(Emd, SlowFarOutlierOfAnyWeightIsPaidFor) {
  for_both_sizes([](Random&, Instance instance) {
    instance.x(7, 1) = 1e9;
    for (const double weight : {1.0, 1e-9, 1e-17, 1e-200, 0.0}) {
      instance.a[7] = weight;
      EXPECT_TRUE(is_proved(instance, instance.solve())) << weight;
      const Instance swapped{.x = instance.y, .y = instance.x, .b = instance.a};
      EXPECT_TRUE(is_proved(swapped, swapped.solve())) << weight;
    }
  });
}

TEST(Emd, ResolvesNearlyIdenticalCloudsFarFromTheOrigin) {
  for_both_sizes([](Random&, Instance instance) {
    instance.x.array() += 1e4;
    for (const double jitter : {0.0, 1e-9}) {
      const Instance close{.x = instance.x, .y = instance.x + jitter * instance.y};
      const Result result = close.solve();
      EXPECT_TRUE(is_proved(close, result));
      EXPECT_EQ(result.plan.row, result.plan.col);
    }
  });
}

TEST(Emd, SlowTakesEveryBuiltInCost) {
  for_both_sizes([](Random& random, Instance instance) {
    instance.a = log_normal(random, instance.x.rows(), 2);
    for (const char* name : {"euclidean", "cosine", "dot", "minkowski:3"}) {
      instance.cost = Cost::parse(name);
      EXPECT_TRUE(is_proved(instance, instance.solve())) << name;
    }
  });
}

TEST(Emd, TakesACustomCostThatIsNotSymmetric) {
  for_both_sizes([](Random&, Instance instance) {
    instance.cost = Cost::custom("uphill", [](const auto& x, const auto& y, Eigen::Ref<Matrix> costs) {
      for (Index i = 0; i < x.rows(); ++i) {
        for (Index j = 0; j < y.rows(); ++j)
          costs(i, j) = std::max(y(j, 0) - x(i, 0), 0.0) - x(i, 1) * y(j, 2);
      }
    });
    EXPECT_TRUE(is_proved(instance, instance.solve()));
  });
}

TEST(Emd, RecoversFromAWildInitialPotential) {
  for_both_sizes([](Random& random, const Instance& instance) {
    const Vector wild = 1e15 * normal_points(random, instance.y.rows(), 1);
    EXPECT_TRUE(is_proved(instance, instance.solve({.initial_potential = wild})));
  });
}

TEST(Emd, SlowIsProvedAfterAWarmStartOnAnyNumberOfThreads) {
  Random random(5);
  Instance instance{.x = normal_points(random, 1500, 2), .y = normal_points(random, 1300, 2)};
  instance.y.col(0).array() = instance.y.col(0).array().square();
  const Result one = instance.solve({.runtime = {.threads = 1}});
  EXPECT_TRUE(is_proved(instance, one));
  EXPECT_EQ(one.potential, instance.solve({.runtime = {.threads = 3}}).potential);
  instance.x.row(0) = instance.y.row(0).setConstant(1e9);
  EXPECT_TRUE(is_proved(instance, instance.solve()));
}

class KeptCheckpoint final : public CheckpointStore {
 public:
  std::string name() const override { return "memory"; }
  std::optional<Checkpoint> load() override { return kept_; }
  void save(const Checkpoint& checkpoint) override { kept_ = checkpoint; }

 private:
  std::optional<Checkpoint> kept_;
};

TEST(Emd, SlowStopsEarlyWithValidBoundsAndResumesToTheSameBits) {
  for_both_sizes([](Random& random, Instance instance) {
    instance.a = log_normal(random, instance.x.rows(), 1);
    instance.y.array() = instance.y.array().square();
    const Result whole = instance.solve();
    KeptCheckpoint store;
    Result part;
    int stops = 0;
    for (double passes = 1;
         !(part = instance.solve({.max_passes = passes, .checkpoint = &store})).converged();
         passes += 2, ++stops) {
      ASSERT_EQ(part.stop_reason, StopReason::max_passes);
      EXPECT_TRUE(is_feasible(instance, part));
      EXPECT_LE(*part.lower_bound, *whole.upper_bound);
      EXPECT_GE(*part.upper_bound, *whole.lower_bound);
    }
    EXPECT_GE(stops, 1);
    EXPECT_EQ(part.potential, whole.potential);
    EXPECT_EQ(part.plan.mass, whole.plan.mass);
  });
}

}  // namespace
}  // namespace stot::exact_test
