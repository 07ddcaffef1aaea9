#include <gtest/gtest.h>

#include <numbers>

#include "exact/oracle.h"
#include "stot/core/error.h"
#include "stot/core/samplers.h"
#include "stot/solvers/distance.h"

namespace stot::exact_test {
namespace {

Distance sliced(const Instance& clouds, DistanceOptions options) {
  options.kind = "sliced";
  return distance(make_source(clouds.x, clouds.a), make_source(clouds.y, clouds.b), options);
}

Instance weighted_clouds(Random& random, Index n, Index m, Index dimension) {
  return {normal_points(random, n, dimension), 2 * normal_points(random, m, dimension),
          log_normal(random, n, 1), log_normal(random, m, 1)};
}

TEST(Sliced, InOneDimensionIsTheDistanceThatLemonFinds) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Index n = 1 + random.below(30);
    const Index m = seed % 2 == 0 ? n : 1 + random.below(30);
    const double p = 1 + seed % 3;
    Instance clouds{.x = whole_numbers(random, n, 1, -9, 9),
                    .y = whole_numbers(random, m, 1, -5, 20),
                    .cost = Cost::parse("euclidean").raised_to(p)};
    const DistanceOptions options{.kind = "sliced", .p = p, .projections = 3, .root = false};
    const auto truth = [&] { return lemon_value(clouds.costs().array().round(), clouds.a, clouds.b); };
    EXPECT_NEAR(distance(make_source(clouds.x), make_source(clouds.y), options).value, truth(), 1e-9) << seed;
    clouds.a = counts(random, n, 4);
    clouds.b = counts(random, m, 4);
    EXPECT_NEAR(sliced(clouds, options).value, truth(), 1e-9) << seed;
  }
}

TEST(Sliced, StandardErrorCoversTheClosedFormOfAShift) {
  Random random(1);
  Instance clouds{.x = normal_points(random, 30, 5).array() + 1e6, .y = Matrix(30, 5)};
  clouds.y = clouds.x.array() + 2;  // The mean squared projection of the shift is 4.
  int covered = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Distance found = sliced(clouds, {.projections = 100, .solver = {.runtime = {.seed = seed}}});
    covered += std::abs(found.value - 2) <= *found.standard_error ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.68 * 200, 20);
}

TEST(Sliced, IsAMetric) {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Instance first = weighted_clouds(random, 20, 31, 3);
    const Instance second = weighted_clouds(random, 7, 1, 3);
    const DistanceOptions options{
        .p = 1 + 0.5 * (seed % 4), .projections = 10, .smooth = 0.3 * (seed % 2), .smooth_samples = 40};
    const double direct = sliced(first, options).value;
    EXPECT_GT(direct, 0);
    EXPECT_NEAR(sliced({first.y, first.x, first.b, first.a}, options).value, direct, 1e-12);
    EXPECT_EQ(sliced({first.x, first.x, first.a, first.a}, options).value, 0);
    EXPECT_LE(direct, sliced({first.x, second.x, first.a, second.a}, options).value +
                          sliced({second.x, first.y, second.a, first.b}, options).value);
  }
}

TEST(Sliced, SmoothingMatchesTheClosedFormsForGaussians) {
  Random random(2);
  const Instance clouds{.x = Matrix::Zero(1, 1), .y = normal_points(random, 20'000, 1)};
  // N(0, 1) against N(0, 2).
  EXPECT_NEAR(sliced(clouds, {.projections = 8, .smooth = 1}).value, std::numbers::sqrt2 - 1, 0.02);
  // N(0, 1) against N(2, 1), under a kernel of unit width.
  const Instance points{.x = Matrix::Zero(1, 1), .y = Matrix::Constant(1, 1, 2)};
  EXPECT_NEAR(sliced(points, {.bandwidth = 1,
                              .projections = 8,
                              .base = "mmd",
                              .smooth = 1,
                              .smooth_samples = 1000,
                              .root = false})
                  .value,
              2 * (1 - std::exp(-4.0 / 6)) / std::numbers::sqrt3, 0.02);
}

TEST(Sliced, InOneDimensionOtherBasesAreTheirOwnDivergences) {
  Random random(3);
  const Instance clouds = weighted_clouds(random, 30, 20, 1);
  const auto whole = [&](const DistanceOptions& options) {
    return distance(make_source(clouds.x, clouds.a), make_source(clouds.y, clouds.b), options).value;
  };
  const double sinkhorn = whole({.kind = "sinkhorn", .epsilon = 0.5});
  EXPECT_NEAR(sliced(clouds, {.epsilon = 0.5, .projections = 4, .base = "sinkhorn"}).value, sinkhorn,
              2e-3 * sinkhorn);
  const double energy = whole({.kind = "mmd", .kernel = "energy"});
  EXPECT_NEAR(sliced(clouds, {.p = 3, .kernel = "energy", .projections = 4, .base = "mmd"}).value, energy,
              1e-5 * energy);
}

TEST(Sliced, GradientsMatchFiniteDifferences) {
  Random random(4);
  const Instance clouds = weighted_clouds(random, 9, 6, 3);
  const Instance step{normal_points(random, 9, 3), normal_points(random, 6, 3), normal_points(random, 9, 1),
                      normal_points(random, 6, 1)};
  for (DistanceOptions options :
       {DistanceOptions{.p = 1, .projections = 70},
        {.p = 2, .projections = 70},
        {.p = 2.5, .projections = 70},
        {.projections = 5, .smooth = 0.5, .smooth_samples = 20},
        {.bandwidth = 1, .projections = 5, .base = "mmd", .smooth = 0.5, .smooth_samples = 20},
        {.epsilon = 1, .projections = 3, .base = "sinkhorn", .solver = {.tolerance = 1e-10}}}) {
    options.solver.runtime.device = Device::reference;
    const double h = options.base == "wasserstein" ? 1e-7 : 1e-4;
    const auto moved = [&](double t) {
      return sliced(
                 {clouds.x + t * step.x, clouds.y + t * step.y, clouds.a + t * step.a, clouds.b + t * step.b},
                 options)
          .value;
    };
    const double slope = (moved(h) - moved(-h)) / (2 * h);
    options.gradients = true;
    const auto [source, target] = sliced(clouds, options).gradients;
    EXPECT_NEAR(source.points.cwiseProduct(step.x).sum() + target.points.cwiseProduct(step.y).sum() +
                    source.weights.dot(step.a) + target.weights.dot(step.b),
                slope, 1e-5 * (1 + std::abs(slope)))
        << options.base << " " << options.p.value_or(2);
  }
}

TEST(Sliced, GivesTheSameBitsOnAnyNumberOfThreads) {
  Random random(5);
  const Instance clouds = weighted_clouds(random, 3000, 500, 4);
  const auto on = [&](int threads) {
    return sliced(clouds,
                  {.projections = 80, .gradients = true, .solver = {.runtime = {.threads = threads}}});
  };
  EXPECT_EQ(on(1).value, on(3).value);
  EXPECT_EQ(on(1).gradients.source.points, on(3).gradients.source.points);
}

TEST(Sliced, RefusesAnEndlessCloud) {
  EXPECT_THROW(distance(gaussian_sampler(2, 0), make_source(Matrix::Ones(3, 2)), {.kind = "sliced"}),
               InputError);
}

}  // namespace
}  // namespace stot::exact_test
