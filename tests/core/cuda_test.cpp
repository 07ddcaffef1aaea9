// The CUDA back end against the reference. Without a GPU, each test reports itself skipped.

#include <fmt/format.h>

#include "scenes.h"
#include "stot/core/device.h"
#include "stot/core/error.h"
#include "stot/core/links.h"

namespace stot::testing {
namespace {

class Cuda : public ::testing::Test {
 protected:
  static constexpr std::array kPrecisions{Precision::float32, Precision::float64};

  void SetUp() override {
    try {
      require_device(Device::cuda);
    } catch (const InputError& absent) {
      GTEST_SKIP() << absent.what();
    }
  }

  static Swept truth(const Scene& scene) {
    return scene.sweep(*scene.backend(Device::reference, Precision::float64));
  }

  static void expect_lean_agreement(const Scene& scene, const Swept& expected, Precision precision) {
    const Swept actual = lean_sweep(scene, *scene.backend(Device::cuda, precision), scene.source.batch());
    const double scale = expected.transform.cwiseAbs().maxCoeff() + 2 * scene.potential.cwiseAbs().maxCoeff();
    const double limit =
        actual.rounding.absolute + expected.rounding.absolute + 2 * actual.rounding.relative * scale;
    EXPECT_LE((actual.transform - expected.transform).cwiseAbs().maxCoeff(), limit);
    const double share_limit = scene.epsilon > 0 ? 4 * limit / scene.epsilon : 1e-14;
    EXPECT_LE((actual.mass - expected.mass).lpNorm<1>(), share_limit * expected.mass.sum());
  }

  static void check(const Scene& scene) {
    const Swept expected = truth(scene);
    for (const Precision precision : kPrecisions) {
      SCOPED_TRACE(fmt::format("{} {} x {} x {}, epsilon {}, float{}", scene.cost.name(), scene.source.size(),
                               scene.target.size(), scene.source.dimension(), scene.epsilon,
                               precision == Precision::float32 ? 32 : 64));
      expect_agreement(scene, expected, precision, Device::cuda);
      expect_lean_agreement(scene, expected, precision);
    }
  }
};

TEST_F(Cuda, EveryCostMatchesTheReferenceOnRaggedShapes) {
  for (const char* cost : {"sqeuclidean", "euclidean", "cityblock", "cosine", "dot", "haversine",
                           "minkowski:3", "minkowski:1.3", "euclidean^3", "sqeuclidean^1.2"}) {
    for (const auto [n, m, dimension] :
         {std::array<Index, 3>{1, 1, 2}, {7, 3, 2}, {13, 65, 5}, {31, 130, 17}}) {
      for (const double epsilon : {0.0, 0.02, 5.0}) check(make_scene(cost, n, m, dimension, epsilon));
    }
    const Scene scene = make_scene(cost, 9, 300, 4, 0);
    EXPECT_TRUE(scene.costs(Device::cuda).isApprox(scene.costs(), 1e-13)) << cost;
  }
}

TEST_F(Cuda, ProductsMatchTheReferenceInEachNumberOfStages) {
  for (const Index dimension : {1, 3, 16, 33, 64, 65, 130, 300, 784})
    check(make_scene("sqeuclidean", 301, 702, dimension, 0.02));
}

TEST_F(Cuda, RoundingLimitHoldsWhereAllTermsOfAProductHaveOneSign) {
  for (const Index dimension : {3, 16, 64, 784}) {
    Scene scene = make_scene("sqeuclidean", 300, 300, dimension, 0.002);
    scene.target.points.rowwise().normalize();
    scene.source.points = scene.target.points;
    scene.potential.setZero();
    scene.epsilon = 0.004;
    expect_lean_agreement(scene, truth(scene), Precision::float32);
  }
}

TEST_F(Cuda, RoundingLimitHoldsWhereErrorsAddUp) { expect_rounding_limit_where_errors_add_up(Device::cuda); }

TEST_F(Cuda, ManyTilesAndPiecesMatchTheProcessor) {
  for (const auto [n, m, dimension] :
       {std::array<Index, 3>{270'001, 300, 2}, {500, 70'001, 3}, {9001, 9003, 64}, {6001, 2000, 784}}) {
    Scene scene{normal_measure(n, dimension, 1, 1), normal_measure(m, dimension, 2, 1), Cost(),
                normal_points(m, 1, 3), 0.02 * dimension};
    const Swept expected =
        lean_sweep(scene, *scene.backend(Device::cpu, Precision::float64), scene.source.batch());
    for (const Precision precision : kPrecisions) expect_lean_agreement(scene, expected, precision);
  }
}

TEST_F(Cuda, Float32KeepsDistancesFarFromTheOriginAndAtAnyScale) {
  for (const double scale : {1e-25, 1.0, 1e25}) {
    Scene scene = make_scene("sqeuclidean", 20, 90, 7, 0.05);
    scene.source.points = (scene.source.points.array() * 30 + 1e6) * scale;
    scene.target.points = (scene.target.points.array() + 1e6) * scale;
    scene.potential *= scale * scale;
    scene.epsilon *= scale * scale;
    expect_agreement(scene, truth(scene), Precision::float32, Device::cuda);
  }
}

TEST_F(Cuda, SoftRowsAndEachWidthOfValuesMatchTheReference) {
  Scene scene = make_scene("sqeuclidean", 40, 90, 3, 0.05);
  scene.softness = scene.epsilon * 2;
  for (const Index columns : {1, 5, 7}) {
    scene.values = normal_points(90, columns, 8);
    check(scene);
  }
}

TEST_F(Cuda, EachRowHandsOutItsWeightEvenWhereRoundingSwampsEpsilon) {
  for (const Index dimension : {2, 64, 100, 300}) {
    const Scene scene = make_scene("sqeuclidean", 300, 500, dimension, 1e-9);
    const auto backend = scene.backend(Device::cuda, Precision::float32);
    EXPECT_NEAR(lean_sweep(scene, *backend, scene.source.batch()).mass.sum(), 1, 1e-6) << dimension;
  }
}

TEST_F(Cuda, MatrixAndCustomCostsMatchTheBuiltInOne) {
  Scene scene = make_scene("cityblock", 15, 1100, 3, 0.05);
  const Swept expected = truth(scene);
  Scene matrix = scene;
  matrix.source.points = scene.costs();
  matrix.target.points = Matrix(scene.target.size(), 0);
  matrix.cost = Cost::matrix();
  expect_agreement(matrix, expected, Precision::float64, Device::cuda);
  scene.cost = Cost::custom("mine", [](const auto& x, const auto& y, Eigen::Ref<Matrix> costs) {
    for (Index i = 0; i < x.rows(); ++i) costs.row(i) = (y.rowwise() - x.row(i)).cwiseAbs().rowwise().sum();
  });
  expect_agreement(scene, expected, Precision::float64, Device::cuda);
  scene.cost = Cost::custom(
      "broken", [](const auto&, const auto&, Eigen::Ref<Matrix> costs) { costs.setConstant(NAN); });
  EXPECT_THROW(scene.costs(Device::cuda), InputError);
}

TEST_F(Cuda, TopKMatchesTheReferenceWithTiesAndCeilings) {
  Scene scene = make_scene("sqeuclidean", 19, 1100, 3, 0);
  scene.target.points.bottomRows(400) = scene.target.points.topRows(400);
  scene.potential.tail(400) = scene.potential.head(400);
  const Vector ceilings = Vector::LinSpaced(19, -2, 0.5);
  for (const double* limit : {static_cast<const double*>(nullptr), ceilings.data()}) {
    for (const Index k : {1, 9, 70, 1200}) {
      const auto best = [&](Device device, Precision precision) {
        std::pair found{IndexMatrix(19, k), Matrix(19, k)};
        scene.backend(device, precision)
            ->top_k(scene.source.batch(), {k, limit, found.first.data(), found.second.data()});
        found.second = found.second.cwiseMin(100);
        return found;
      };
      const auto expected = best(Device::reference, Precision::float64);
      const auto actual = best(Device::cuda, Precision::float64);
      EXPECT_TRUE(actual.first == expected.first) << k;
      EXPECT_TRUE(actual.second.isApprox(expected.second, 1e-13)) << k;
      EXPECT_TRUE(best(Device::cuda, Precision::float32).second.isApprox(expected.second, 1e-5)) << k;
    }
  }
}

TEST_F(Cuda, SketchIsAnUnbiasedSampleOfThePlan) {
  for (const auto& [dimension, sigma] : {std::pair{2, 0.0}, {5, 1.5}}) {
    Scene scene = make_scene("sqeuclidean", 12, 1100, dimension, 0.1);
    scene.target.weights = lognormal_weights(1100, sigma, 3);
    for (const Precision precision : kPrecisions)
      expect_unbiased_sketch(scene, truth(scene), Device::cuda, precision);
  }
}

TEST_F(Cuda, ASketchThatKeepsEveryPairIsThePlan) {
  const Scene scene = make_scene("sqeuclidean", 700, 900, 5, 1);
  const Swept plan = truth(scene);
  Sketch sketch;
  scene.backend(Device::cuda, Precision::float32)
      ->sweep(scene.source.batch(), {.sketch = &sketch, .sketch_rule = {.density = 1e15}});
  ASSERT_EQ(sketch.row_ends.size(), 700);
  Matrix shares = Matrix::Zero(700, 900);
  for (Index i = 0, entry = 0; i < 700; ++i) {
    for (; entry < sketch.row_ends[i]; ++entry)
      shares(i, sketch.entries[entry].target) += sketch.entries[entry].share;
  }
  EXPECT_TRUE(shares.isApprox(plan.shares, 1e-5));
  EXPECT_TRUE(Vector::Map(sketch.row_weights.data(), 700) == scene.source.weights);
}

TEST_F(Cuda, BitsDependNeitherOnTheRunNorOnThreadsNorOnRememberedRows) {
  const Scene scene = make_scene("sqeuclidean", 3000, 2000, 50, 0.02);
  std::vector<Index> numbers(3000);
  for (Index i = 0; i < 3000; ++i) numbers[i] = i * 7 % 3000;
  Batch rows = scene.source.batch();
  rows.rows = numbers.data();
  Sketch first;
  const Swept expected = lean_sweep(scene, *scene.backend(Device::cuda, Precision::float32), rows, &first);
  for (const int threads : {1, 7}) {
    with_threads(threads, [&] {
      const auto backend = scene.backend(Device::cuda, Precision::float32);
      backend->remember_costs(rows.size);
      Batch known = rows;
      for (int pass = 0; pass < 2; ++pass, known.points = nullptr) {
        Sketch sketch;
        const Swept actual = lean_sweep(scene, *backend, known, &sketch);
        EXPECT_TRUE(backend->remembers_all());
        EXPECT_TRUE(actual.mass == expected.mass && actual.transform == expected.transform);
        ASSERT_TRUE(sketch.row_ends == first.row_ends);
        EXPECT_EQ(std::memcmp(sketch.entries.data(), first.entries.data(),
                              first.entries.size() * sizeof(Sketch::Entry)),
                  0);
      }
    });
  }
}

TEST_F(Cuda, LinksMatchTheProcessors) {
  const Scene scene = make_scene("sqeuclidean", 3000, 2000, 3, 0.05);
  const auto backend = scene.backend(Device::cpu, Precision::float32);
  std::array<Sketch, 2> halves;
  for (Index half = 0; half < 2; ++half)
    backend->sweep(scene.source.batch().slice({1500 * half, 1500}),
                   {.sketch = &halves[half], .sketch_rule = {.density = 64}});
  const std::array<const Sketch*, 2> sketches{halves.data(), &halves[1]};
  const auto card = make_links(Device::cuda, sketches, 2000, 0.7);
  const auto host = make_links(Device::cpu, sketches, 2000, 0.7);
  EXPECT_TRUE(card->column_sums_and_diagonal().isApprox(host->column_sums_and_diagonal(), 1e-13));
  EXPECT_TRUE(card->times(scene.potential).isApprox(host->times(scene.potential), 1e-13));
}

TEST_F(Cuda, APollThatThrowsEndsTheSweepAndLeavesTheBackEndUsable) {
  const Scene scene = make_scene("sqeuclidean", 40, 90, 3, 0.05);
  const auto backend = scene.backend(Device::cuda, Precision::float64);
  backend->set_poll([] { throw Interrupted(); });
  EXPECT_THROW(scene.sweep(*backend), Interrupted);
  backend->set_poll({});
  EXPECT_TRUE(scene.sweep(*backend).mass.isApprox(truth(scene).mass, 1e-12));
}

}  // namespace
}  // namespace stot::testing
