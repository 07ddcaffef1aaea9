#include "stot/solvers/distance.h"

#include "uses/dense.h"

namespace stot::testing {
namespace {

double between(const Measure& x, const Measure& y, const DistanceOptions& options) {
  const Distance found = distance(source_of(x), source_of(y), options);
  EXPECT_EQ(found.stop_reason, StopReason::converged);
  return found.value;
}

double dense_divergence(const Measure& x, const Measure& y, const Cost& cost, double epsilon) {
  return dense_value(x, y, cost, epsilon) -
         (dense_value(x, x, cost, epsilon) + dense_value(y, y, cost, epsilon)) / 2;
}

std::vector<DistanceOptions> every_kind() {
  return {{.p = 1},
          {.p = 2},
          {.p = 3.5},
          {.cost = Cost::parse("cityblock")},
          {.smooth = 0.5, .smooth_samples = 40},
          {.kind = "sinkhorn", .epsilon = 0.5},
          {.kind = "sinkhorn", .p = 1},
          {.kind = "mmd", .bandwidth = 1},
          {.kind = "mmd", .bandwidth = 1, .smooth = 0.5},
          {.kind = "mmd", .kernel = "energy"},
          {.kind = "mmd", .kernel = "energy", .smooth = 0.5, .smooth_samples = 40},
          {.kind = "bures"},
          {.kind = "bures", .smooth = 0.5}};
}

TEST(Distance, IsSymmetricPositiveZeroOnEqualCloudsAndObeysTheTriangleInequality) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Index dimension = 1 + 4 * seed;
    const Measure x = normal_measure(12, dimension, seed, 1);
    const Measure y = moved(normal_measure(19, dimension, seed + 10), 1.5, 0.3);
    const Measure z = moved(normal_measure(7, dimension, seed + 20, 0.5), 0.5, 0.6);
    const Measure x_backwards{x.points.colwise().reverse(), x.weights.reverse()};
    for (const DistanceOptions& options : every_kind()) {
      SCOPED_TRACE(::testing::Message() << options.kind << " p " << options.p.value_or(0) << " smooth "
                                        << options.smooth << " seed " << seed);
      const double xy = between(x, y, options);
      EXPECT_GT(xy, 0);
      EXPECT_NEAR(between(y, x, options), xy, (options.kind == "sinkhorn" ? 1e-3 : 1e-9) * xy);
      EXPECT_EQ(between(x, x, options), 0);
      // A root magnifies the rounding of the power.
      EXPECT_LT(std::pow(between(x, x_backwards, options) / xy,
                         options.kind == "sinkhorn" ? 1 : options.p.value_or(2)),
                1e-12);
      if (options.kind == "sinkhorn") continue;
      EXPECT_LE(xy, (between(x, z, options) + between(z, y, options)) * (1 + 1e-9));
    }
  }
}

TEST(Distance, OfATranslationIsItsLength) {
  const Measure x = moved(normal_measure(30, 4, 1, 1), 1, 1e5);
  for (const DistanceOptions& options : every_kind()) {
    if (options.kind == "mmd" || options.kind == "sinkhorn" || options.cost) continue;
    EXPECT_NEAR(between(x, moved(x, 1, 0.25), options), 0.5, 1e-8) << options.kind;
  }
}

TEST(Wasserstein, PairsSortedPointsOnALine) {
  Measure x = normal_measure(50, 1, 1);
  Measure y = moved(normal_measure(50, 1, 2), 2, 0);
  const Measure unsorted = x;
  for (Measure* cloud : {&x, &y}) std::sort(cloud->points.data(), cloud->points.data() + 50);
  for (const double p : {1.0, 1.5, 2.0, 7.0}) {
    const double power = (x.points - y.points).array().abs().pow(p).mean();
    EXPECT_NEAR(between(unsorted, y, {.p = p}), std::pow(power, 1 / p), 1e-9);
    EXPECT_NEAR(between(unsorted, y, {.p = p, .root = false}), power, 1e-9 * power);
  }
}

TEST(Wasserstein, HighPowersNeitherOverflowNorVanish) {
  const Measure x = normal_measure(20, 2, 1);
  const Measure y = normal_measure(20, 2, 2);
  const double unit = between(x, y, {.p = 30});
  for (const double scale : {1e-12, 1e12}) {
    EXPECT_NEAR(between(moved(x, scale, 0), moved(y, scale, 0), {.p = 30}) / scale, unit, 1e-8);
  }
  expect_refusal([&] { between(x, y, {.p = 5000}); }, "too large");
}

TEST(Wasserstein, SlowSmoothedApproachesItsClosedFormOnGaussians) {
  const Measure x = normal_measure(4000, 1, 1);
  const Measure y = moved(normal_measure(3000, 1, 2), 3, 1);
  const Distance found = distance(source_of(x), source_of(y), {.smooth = 2});
  EXPECT_NEAR(found.value, std::hypot(1, std::sqrt(13.0) - std::sqrt(5.0)), 0.08);
  EXPECT_THAT(found.standard_error,
              ::testing::Optional(::testing::AllOf(::testing::Gt(0), ::testing::Lt(0.03))));
}

TEST(Wasserstein, SmoothingNeverRaisesIt) {
  const Measure x = normal_measure(30, 40, 1, 1);
  const Measure y = normal_measure(20, 40, 2, 1);
  for (const double p : {1, 2}) {
    EXPECT_LE(between(x, y, {.p = p, .smooth = 1, .smooth_samples = 60}), between(x, y, {.p = p}));
  }
}

TEST(SinkhornDivergence, AgreesWithDenseSinkhorn) {
  const Measure x = normal_measure(25, 2, 1, 1);
  for (const char* name : {"sqeuclidean", "euclidean", "cosine", "dot", "minkowski:3"}) {
    for (const double shift : {0.0, 3.0}) {
      const Measure y = moved(normal_measure(18, 2, 2, 1), 1, shift);
      const Cost cost = Cost::parse(name);
      const double expected = dense_divergence(x, y, cost, 2);
      EXPECT_NEAR(between(x, y, {.kind = "sinkhorn", .cost = cost, .epsilon = 2}), expected, 1e-4 * expected)
          << name;
    }
  }
}

// At any epsilon the divergence of a translation is its squared length, here down to 1e-10 of the terms.
TEST(SinkhornDivergence, SlowIsAccurateBetweenNearlyIdenticalClouds) {
  for (const Index dimension : {2, 20}) {
    const Measure x = normal_measure(300, dimension, 1, 0.5);
    for (const double epsilon : {0.002 * dimension, 0.02 * dimension, 5.0 * dimension}) {
      for (const double shift : {1e-1, 1e-3, 1e-5}) {
        const double found = between(x, moved(x, 1, shift), {.kind = "sinkhorn", .epsilon = epsilon});
        EXPECT_NEAR(found / (dimension * shift * shift), 1, 1e-3)
            << dimension << " " << epsilon << " " << shift;
      }
    }
  }
}

TEST(SinkhornDivergence, SeesALittleMassThatMustTravelFar) {
  const Matrix points = Eigen::Vector3d(0, 0.5, 30);
  for (const double moved_mass : {1e-2, 1e-5, 1e-8}) {
    const Measure x{points, Eigen::Vector3d(0.25, 0.25, 0.5)};
    const Measure y{points, Eigen::Vector3d(0.25, 0.25 - moved_mass, 0.5 + moved_mass)};
    EXPECT_NEAR(between(x, y, {.kind = "sinkhorn", .epsilon = 0.1}) / moved_mass, 29.5 * 29.5, 3)
        << moved_mass;
  }
}

TEST(SinkhornDivergence, SaysWhenItsBudgetRanOut) {
  const Distance found = distance(source_of(normal_measure(60, 2, 1)), source_of(normal_measure(60, 2, 2)),
                                  {.kind = "sinkhorn", .epsilon = 0.01, .solver = {.max_passes = 2}});
  EXPECT_EQ(found.stop_reason, StopReason::max_passes);
}

TEST(Mmd, SlowAgreesWithTheKernelMatrix) {
  const Measure x = normal_measure(1100, 2, 1, 1);
  const Measure y = moved(normal_measure(70, 2, 2, 1), 1.2, 0.1);
  const auto discrepancy = [&](const std::function<double(double)>& kernel) {
    const auto mean = [&](const Measure& u, const Measure& v) {
      return u.weights.dot(dense_costs(u.points, v.points).unaryExpr(kernel) * v.weights);
    };
    return std::sqrt(mean(x, x) + mean(y, y) - 2 * mean(x, y));
  };
  EXPECT_NEAR(between(x, y, {.kind = "mmd", .bandwidth = 0.5}),
              discrepancy([](double s) { return std::exp(-2 * s); }), 1e-10);
  EXPECT_NEAR(between(x, y, {.kind = "mmd", .kernel = "energy"}),
              discrepancy([](double s) { return -std::sqrt(s); }), 1e-10);
}

TEST(Mmd, SmoothsAsAFineQuadratureOfTheNoiseDoes) {
  const auto blurred = [](double centre) {
    const Vector noise = Vector::LinSpaced(161, -8, 8);
    return Measure{0.7 * noise.array() + centre, (-noise.array().square() / 2).exp()};
  };
  const auto point = [](double centre) { return Measure{Matrix::Constant(1, 1, centre), Vector::Ones(1)}; };
  EXPECT_NEAR(between(point(0), point(1), {.kind = "mmd", .bandwidth = 0.9, .smooth = 0.7}),
              between(blurred(0), blurred(1), {.kind = "mmd", .bandwidth = 0.9}), 1e-10);
}

TEST(Mmd, DefaultBandwidthMakesItFreeOfScale) {
  const Measure x = normal_measure(40, 3, 1);
  const Measure y = normal_measure(30, 3, 2);
  EXPECT_NEAR(between(moved(x, 1e4, 7), moved(y, 1e4, 7), {.kind = "mmd"}), between(y, x, {.kind = "mmd"}),
              1e-10);
}

TEST(Bures, OfAScaledCloudFollowsFromItsSpread) {
  // Full rank, flat, and with fewer rows than columns.
  for (const auto [rows, rank, dimension] : {std::array{700, 101, 101}, {700, 3, 40}, {10, 40, 40}}) {
    Measure x = normal_measure(rows, rank, 1, 1);
    x.points = x.points * normal_points(rank, dimension, 2);
    x.points.rowwise() -= (x.weights.transpose() * x.points).eval();
    const double spread = std::sqrt(x.weights.dot(x.points.rowwise().squaredNorm()));
    for (const double scale : {3.0, 1.001}) {
      EXPECT_NEAR(between(moved(x, 1, 1e3), moved(x, scale, 1e3), {.kind = "bures"}) / spread, scale - 1,
                  1e-9)
          << rank;
    }
  }
}

TEST(Bures, OfTwoLinesDependsOnTheirAngle) {
  const auto line = [](double angle) {
    return Measure{Eigen::Vector4d(1, -1, 1, -1) * Eigen::RowVector2d(std::cos(angle), std::sin(angle)),
                   Vector::Ones(4)};
  };
  EXPECT_NEAR(between(line(0.2), line(0.9), {.kind = "bures"}), 2 * std::sin(0.35), 1e-12);
  // Blurred, a line and a point have commuting covariances.
  EXPECT_NEAR(between(line(0.2), moved(line(0), 0, 0), {.kind = "bures", .smooth = 2}), std::sqrt(5.0) - 2,
              1e-12);
}

TEST(Distance, RefusesImpossibleRequests) {
  const Measure x = normal_measure(5, 2, 1);
  const auto refuses = [&](const DistanceOptions& options, const char* cause) {
    expect_refusal([&] { between(x, x, options); }, cause);
  };
  refuses({.kind = "hausdorff"}, "unknown kind");
  refuses({.p = 0.5}, "at least 1");
  refuses({.smooth = -1}, "standard deviation");
  refuses({.epsilon = 1}, "sinkhorn");
  refuses({.p = 1, .cost = Cost()}, "name euclidean");
  refuses({.kind = "sinkhorn", .epsilon = 0}, "positive");
  refuses({.kind = "mmd", .bandwidth = 0}, "bandwidth");
  refuses({.kind = "mmd", .cost = Cost::parse("cosine")}, "cost");
  refuses({.kind = "bures", .p = 1}, "p must be 2");
  for (const std::string& kind : distance_kinds()) {
    expect_refusal([&] { between(x, normal_measure(5, 3, 1), {.kind = kind}); }, "dimensions differ");
    expect_refusal([&] { between(x, moved(x, std::nan(""), 0), {.kind = kind}); }, "NaN");
    expect_refusal([&] { between(x, {x.points, Vector::Zero(5)}, {.kind = kind}); }, "sum to zero");
  }
}

}  // namespace
}  // namespace stot::testing
