// Skipping and the far field against the dense kernels, which take any batch of a few rows.

#include <gtest/gtest.h>

#include <atomic>

#include "stot/core/backend.h"
#include "stot/core/cells.h"
#include "stot/core/error.h"
#include "support/clouds.h"

namespace stot::testing {
namespace {

struct Reduced {
  Vector transform, entropy, probe_cost, mass;
  Matrix averages;
  Rounding rounding;
  int polls = 0;  ///< One per box or dense slice, so many of them show that the batch was cut up in space.
};

struct Landscape {
  Measure source;
  Measure target;
  Cost cost;
  Vector potential;
  double epsilon;
  double softness = std::numeric_limits<double>::infinity();

  std::unique_ptr<Backend> backend(Precision precision) const {
    auto made = make_backend(Device::cpu, target, cost, source.points.colwise().mean());
    made->set_precision(precision);
    made->set_potential(potential, epsilon);
    return made;
  }

  Reduced reduce(Precision precision, Index batch_rows) const {
    const Index n = source.size();
    const bool probes = cost.name() == "sqeuclidean" || cost.name() == "dot";
    Reduced out{Vector(n), Vector(n), Vector::Zero(n), Vector::Zero(target.size()),
                Matrix(n, target.dimension())};
    const Sweep sweep{.transform = out.transform.data(),
                      .entropy = out.entropy.data(),
                      .values = &target.points,
                      .averages = out.averages.data(),
                      .probe = &target.weights,
                      .probe_cost = probes ? out.probe_cost.data() : nullptr,
                      .mass = out.mass.data(),
                      .softness = softness};
    const auto engine = backend(precision);
    std::atomic<int> polls = 0;
    engine->set_poll([&] { ++polls; });
    for (Index first = 0; first < n; first += batch_rows) {
      engine->sweep(source.batch().slice({first, std::min(batch_rows, n - first)}),
                    sweep.from_row(first, target.size()));
    }
    out.rounding = engine->rounding();
    out.polls = polls;
    return out;
  }
};

constexpr Index kFewRows = 96;

Landscape make_landscape(const std::string& cost, Index n, Index m, Index dimension, double epsilon) {
  Landscape land{
      normal_measure(n, dimension, 1, 1), normal_measure(m, dimension, 2, 2), Cost::parse(cost), {}, epsilon};
  land.target.points.array() += 0.3;
  land.target.points.topRows(m / 5).array() += 4;
  land.target.weights.head(7).setZero();
  land.target.weights /= land.target.weights.sum();
  land.potential = 0.2 * land.target.points.col(0) + epsilon * normal_points(m, 1, 3);
  if (cost == "dot") land.potential -= land.target.points.rowwise().squaredNorm() / 2;
  return land;
}

void expect_same_sums(const Landscape& land, Precision precision) {
  const Reduced dense = land.reduce(Precision::float64, kFewRows);
  const Reduced cut = land.reduce(precision, land.source.size());
  EXPECT_GE(cut.polls, 3);  // A dense sweep of these few rows is one slice.
  const double scale = dense.transform.cwiseAbs().maxCoeff() + land.potential.cwiseAbs().maxCoeff();
  const double limit = cut.rounding.absolute + dense.rounding.absolute +
                       4 * (cut.rounding.relative + dense.rounding.relative) * scale;
  ASSERT_LE(limit, (precision == Precision::float32 ? 1e-4 : 1e-12) * scale);
  const double share_limit = 4 * limit / land.epsilon;
  EXPECT_LE((cut.transform - dense.transform).cwiseAbs().maxCoeff(), limit);
  EXPECT_LE((cut.probe_cost - dense.probe_cost).cwiseAbs().maxCoeff(), 1e-11 * scale);
  EXPECT_LE((cut.mass - dense.mass).lpNorm<1>(), std::min(share_limit, 1e-4) * dense.mass.sum());
  EXPECT_LE((cut.entropy - dense.entropy).cwiseAbs().maxCoeff(), 10 * share_limit);
  EXPECT_LE((cut.averages - dense.averages).cwiseAbs().maxCoeff(), 10 * share_limit);
  EXPECT_EQ(cut.mass.head(7), Vector::Zero(7));
}

TEST(Skipping, SlowAgreesWithDenseSweepsForEachCost) {
  for (const auto& [cost, epsilon] : {std::pair{"sqeuclidean", 0.004},
                                      {"dot", 0.002},
                                      {"euclidean", 0.002},
                                      {"cityblock", 0.002},
                                      {"cosine", 5e-4},
                                      {"haversine", 0.1}}) {
    SCOPED_TRACE(cost);
    const Landscape land = make_landscape(cost, 12000, 4200, 2, epsilon);
    expect_same_sums(land, Precision::float32);
    expect_same_sums(land, Precision::float64);
  }
}

TEST(Skipping, AgreesForUnbalancedRowsFarFromTheOrigin) {
  Landscape land = make_landscape("sqeuclidean", 3000, 4200, 1, 0.001);
  land.source.points.array() += 1e4;
  land.target.points.array() += 1e4;
  land.softness = 0.7;
  expect_same_sums(land, Precision::float32);
}

TEST(Skipping, SlowFindsTheSameBestTargets) {
  for (const Cost& cost : {Cost(), Cost::parse("cityblock"), Cost::parse("euclidean").raised_to(1.5)}) {
    SCOPED_TRACE(cost.name());
    Landscape land = make_landscape("sqeuclidean", 20000, 4200, 2, 0);
    land.cost = cost;
    land.target.points.row(100) = land.target.points.row(2000);
    land.potential[100] = land.potential[2000];
    for (const Index k : {1, 9}) {
      const Index n = land.source.size();
      std::array<IndexMatrix, 2> targets{IndexMatrix(n, k), IndexMatrix(n, k)};
      std::array<Matrix, 2> reduced{Matrix(n, k), Matrix(n, k)};
      const auto backend = land.backend(Precision::float64);
      const TopK dense{.k = k, .targets = targets[0].data(), .reduced_costs = reduced[0].data()};
      for (Index first = 0; first < n; first += kFewRows)
        backend->top_k(land.source.batch().slice({first, std::min(kFewRows, n - first)}),
                       dense.from_row(first));
      std::atomic<int> polls = 0;
      backend->set_poll([&] { ++polls; });
      backend->top_k(land.source.batch(),
                     {.k = k, .targets = targets[1].data(), .reduced_costs = reduced[1].data()});
      EXPECT_GE(polls, 64);
      EXPECT_TRUE(targets[0] == targets[1]);
      EXPECT_LE((reduced[0] - reduced[1]).cwiseAbs().maxCoeff(), 1e-13);
    }
  }
}

TEST(Skipping, GivesTheSameBitsOnAnyThreadsAndPassesOnWhatThePollThrows) {
  const Landscape land = make_landscape("sqeuclidean", 2000, 4200, 1, 0.001);
  std::array<Reduced, 2> sums;
  for (const int side : {0, 1})
    with_threads(1 + 4 * side, [&] { sums[side] = land.reduce(Precision::float32, 2000); });
  EXPECT_TRUE(sums[0].mass == sums[1].mass && sums[0].transform == sums[1].transform);

  const auto backend = land.backend(Precision::float32);
  std::atomic<int> polls = 0;
  backend->set_poll([&] {
    if (++polls > 3) throw Interrupted();
  });
  EXPECT_THROW(backend->sweep(land.source.batch(), {.mass = sums[0].mass.data()}), Interrupted);
}

TEST(FarField, SlowAgreesWithDenseSweeps) {
  for (const Index dimension : {1, 2}) {
    SCOPED_TRACE(dimension);
    // Each row needs most targets, so only the grid can have cut the batch up.
    Landscape land = make_landscape("sqeuclidean", dimension == 1 ? 5000 : 16000,
                                    dimension == 1 ? 5000 : 12000, dimension, dimension == 1 ? 0.3 : 0.6);
    expect_same_sums(land, Precision::float32);
    land.softness = 2;
    expect_same_sums(land, Precision::float32);
  }
}

TEST(Cells, KeepMassAndMeanAndGetNarrow) {
  Measure cloud = normal_measure(3000, 3, 4, 1);
  cloud.points.topRows(500).setConstant(0.25);
  const Cells cells = split_into_cells(cloud.points, cloud.size(), 0.8);
  EXPECT_LE(cells.widest, 0.8);
  for (const RowRange& range : cells.ranges) {
    const Matrix inside = cloud.points(
        std::vector(cells.order.begin() + range.first, cells.order.begin() + range.first + range.count),
        Eigen::all);
    EXPECT_LE((inside.colwise().maxCoeff() - inside.colwise().minCoeff()).norm(), cells.widest * (1 + 1e-15));
  }
  const Measure merged = merge_cells(cloud, cells);
  EXPECT_LT(merged.size(), 1000);
  EXPECT_NEAR(merged.weights.sum(), 1, 1e-13);
  EXPECT_LE((merged.points.transpose() * merged.weights - cloud.points.transpose() * cloud.weights).norm(),
            1e-13);
  EXPECT_EQ(split_into_cells(cloud.points, 40).ranges.size(), 40);
}

}  // namespace
}  // namespace stot::testing
