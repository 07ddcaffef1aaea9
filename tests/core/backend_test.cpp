// The tuned back end against the reference, on every instruction set.

#include "stot/core/backend.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "scenes.h"
#include "stot/core/error.h"
#include "stot/core/instruction_sets.h"

namespace stot::testing {
namespace {

void expect_agreement_everywhere(const Scene& scene) {
  const Swept expected = scene.sweep(*scene.backend(Device::reference, Precision::float64));
  for_each_instruction_set([&](std::string_view name) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      SCOPED_TRACE(fmt::format("{} {} {} x {} x {}, epsilon {}, float{}", name, scene.cost.name(),
                               scene.source.size(), scene.target.size(), scene.source.dimension(),
                               scene.epsilon, precision == Precision::float32 ? 32 : 64));
      expect_agreement(scene, expected, precision);
    }
  });
}

class EveryCost : public ::testing::TestWithParam<const char*> {};

TEST_P(EveryCost, SweepMatchesTheReferenceOnRaggedShapes) {
  for (const auto [n, m, dimension] :
       {std::array<Index, 3>{1, 1, 2}, {7, 3, 2}, {13, 65, 5}, {31, 130, 17}}) {
    for (const double epsilon : {0.0, 0.02, 5.0}) {
      expect_agreement_everywhere(make_scene(GetParam(), n, m, dimension, epsilon));
    }
  }
}

TEST_P(EveryCost, CostsMatchThePairwiseFormula) {
  const Scene scene = make_scene(GetParam(), 9, 70, 4, 0);
  const Matrix tuned = scene.costs(Device::cpu);
  const Batch x = scene.source.batch();
  const Batch y = scene.target.batch();
  const double ceiling =
      scene.cost.ceiling(scene.source.points.colwise().minCoeff(), scene.source.points.colwise().maxCoeff(),
                         scene.target.points.colwise().minCoeff(), scene.target.points.colwise().maxCoeff());
  for (Index i = 0; i < x.size; ++i) {
    for (Index j = 0; j < y.size; ++j) {
      const double cost = scene.cost(x.point(i), y.point(j), x.dimension);
      EXPECT_NEAR(tuned(i, j), cost, 1e-13 * (1 + std::abs(cost)));
      EXPECT_LE(cost, ceiling);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Backend, EveryCost,
                         ::testing::Values("sqeuclidean", "euclidean", "cityblock", "cosine", "dot",
                                           "haversine", "minkowski:3", "minkowski:1.3", "euclidean^3",
                                           "sqeuclidean^1.2"));

TEST(Backend, SlowManyChunksAndGroupsMatchTheReference) {
  expect_agreement_everywhere(make_scene("sqeuclidean", 203, 2501, 3, 0.0005));
  expect_agreement_everywhere(make_scene("sqeuclidean", 101, 1202, 130, 0.02));
  expect_agreement_everywhere(make_scene("cityblock", 50, 1301, 100, 0));
}

TEST(Backend, SlowRoundingLimitHoldsWhereErrorsAddUp) {
  for_each_instruction_set([](std::string_view name) {
    SCOPED_TRACE(name);
    expect_rounding_limit_where_errors_add_up(Device::cpu);
  });
}

TEST(Backend, CostsHaveTheirTextbookValues) {
  const std::array<double, 2> x{0, 90};
  const std::array<double, 2> y{3, 94};
  const std::array<double, 2> pole{90, 0};
  EXPECT_DOUBLE_EQ(Cost::parse("sqeuclidean")(x.data(), y.data(), 2), 25);
  EXPECT_DOUBLE_EQ(Cost::parse("euclidean")(x.data(), y.data(), 2), 5);
  EXPECT_DOUBLE_EQ(Cost::parse("cityblock")(x.data(), y.data(), 2), 7);
  EXPECT_DOUBLE_EQ(Cost::parse("dot")(x.data(), y.data(), 2), -90 * 94);
  EXPECT_DOUBLE_EQ(Cost::parse("minkowski:3")(x.data(), y.data(), 2), std::cbrt(91));
  EXPECT_DOUBLE_EQ(Cost::parse("cosine")(x.data(), pole.data(), 2), 1);
  EXPECT_NEAR(Cost::parse("haversine")(x.data(), pole.data(), 2), 10007.557, 1e-3);
  for (const char* name : {"euclid", "minkowski", "minkowski:0.5", "minkowski:x", "dot^2", "cosine:1"}) {
    EXPECT_THROW(Cost::parse(name), InputError) << name;
  }
}

TEST(Backend, Float32KeepsDistancesFarFromTheOriginAndAtAnyScale) {
  for (const double scale : {1e-25, 1.0, 1e25}) {
    Scene scene = make_scene("sqeuclidean", 20, 90, 3, 0.05);
    scene.source.points = (scene.source.points.array() + 1e6) * scale;
    scene.target.points = (scene.target.points.array() + 1e6) * scale;
    scene.potential *= scale * scale;
    scene.epsilon *= scale * scale;
    expect_agreement(scene, scene.sweep(*scene.backend(Device::reference, Precision::float64)),
                     Precision::float32);
  }
}

TEST(Backend, SoftRowsMatchTheReference) {
  Scene scene = make_scene("sqeuclidean", 40, 90, 3, 0.05);
  scene.softness = scene.epsilon * 2;
  expect_agreement_everywhere(scene);
}

TEST(Backend, MatrixAndCustomCostsMatchTheBuiltInOne) {
  Scene scene = make_scene("cityblock", 15, 1100, 3, 0.05);
  const Swept expected = scene.sweep(*scene.backend(Device::reference, Precision::float64));
  Scene matrix = scene;
  matrix.source.points = scene.costs();
  matrix.target.points = Matrix(scene.target.size(), 0);
  matrix.cost = Cost::matrix();
  expect_agreement(matrix, expected, Precision::float64);

  scene.cost = Cost::custom("mine", [](const auto& x, const auto& y, Eigen::Ref<Matrix> costs) {
    for (Index i = 0; i < x.rows(); ++i) costs.row(i) = (y.rowwise() - x.row(i)).cwiseAbs().rowwise().sum();
  });
  expect_agreement(scene, expected, Precision::float64);

  scene.cost = Cost::custom(
      "broken", [](const auto&, const auto&, Eigen::Ref<Matrix> costs) { costs.setConstant(NAN); });
  EXPECT_THROW(scene.costs(Device::cpu), InputError);
}

TEST(Backend, TopKMatchesTheReferenceWithAndWithoutCeilings) {
  const Scene scene = make_scene("sqeuclidean", 19, 1100, 3, 0);
  const Vector ceilings = Vector::LinSpaced(19, -2, 0.5);
  for (const double* limit : {static_cast<const double*>(nullptr), ceilings.data()}) {
    for (const Index k : {1, 9}) {
      const auto best = [&](Device device) {
        std::pair found{IndexMatrix(19, k), Matrix(19, k)};
        scene.backend(device, Precision::float64)
            ->top_k(scene.source.batch(), {k, limit, found.first.data(), found.second.data()});
        return found;
      };
      const auto expected = best(Device::reference);
      for_each_instruction_set([&](std::string_view name) {
        const auto actual = best(Device::cpu);
        EXPECT_EQ(actual.first, expected.first) << name;
        EXPECT_TRUE(actual.second.cwiseMin(100).isApprox(expected.second.cwiseMin(100), 1e-13)) << name;
      });
    }
  }
}

TEST(Backend, BitsDependNeitherOnThreadsNorOnRememberedCosts) {
  const Scene scene = make_scene("sqeuclidean", 500, 700, 50, 0.02);
  const Swept expected = scene.sweep(*scene.backend(Device::cpu, Precision::float32));
  for (const int threads : {1, 2, 7}) {
    with_threads(threads, [&] {
      const auto backend = scene.backend(Device::cpu, Precision::float32);
      backend->remember_costs(scene.source.size());
      for (int pass = 0; pass < 2; ++pass) {
        const Swept actual = scene.sweep(*backend);
        EXPECT_TRUE(backend->remembers_all());
        EXPECT_EQ(actual.mass, expected.mass);
        EXPECT_EQ(actual.transform, expected.transform);
      }
    });
  }
}

TEST(Backend, SlowSketchIsAnUnbiasedSampleOfThePlan) {
  for (const double sigma : {0.0, 1.5}) {
    Scene scene = make_scene("sqeuclidean", 12, 1100, 2, 0.1);
    scene.target.weights = lognormal_weights(1100, sigma, 3);
    const Swept plan = scene.sweep(*scene.backend(Device::reference, Precision::float64));
    const auto check = [&](Device device, Precision precision) {
      expect_unbiased_sketch(scene, plan, device, precision);
    };
    check(Device::reference, Precision::float64);
    for_each_instruction_set([&](std::string_view) {
      check(Device::cpu, Precision::float32);
      check(Device::cpu, Precision::float64);
    });
  }
}

}  // namespace
}  // namespace stot::testing
