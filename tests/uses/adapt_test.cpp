#include "stot/solvers/adapt.h"

#include "uses/dense.h"

namespace stot::testing {
namespace {

/// Three overlapping classes along a line, and the same classes far along that line.
struct ShiftedClasses : ::testing::Test {
  static IndexVector labels_for(Index rows) {
    return IndexVector::NullaryExpr(rows, [](Index i) { return i % 3; });
  }
  static Measure domain(Index rows, double shift, std::uint64_t seed) {
    Measure cloud = normal_measure(rows, 2, seed, 0.3);
    cloud.points.col(0).array() += 5 * labels_for(rows).cast<double>().array() + shift;
    return cloud;
  }
  static double share_right(const IndexVector& predicted) {
    return (predicted.array() == labels_for(predicted.size()).array()).cast<double>().mean();
  }

  Measure x = domain(90, 0, 1);
  Measure y = domain(60, 9, 2);
  IndexVector labels = labels_for(90);
};

TEST_F(ShiftedClasses, AreClassifiedOnlyAfterAdaptation) {
  EXPECT_LT(share_right(nearest_labels(source_of(x), labels, *source_of(y))), 0.5);
  for (const AdaptOptions& options : {AdaptOptions{}, {.epsilon = 0}, {.class_regularisation = 0.5}}) {
    const Adaptation adaptation = adapt(source_of(x), labels, source_of(y), options);
    EXPECT_TRUE(adaptation.result.converged());
    EXPECT_GT(share_right(classify(adaptation, *source_of(y))), 0.9);
    EXPECT_LT(largest_gap(map_rows(adaptation, *source_of(x)), adaptation.mapped_source), 1e-12);
    const Matrix fresh = map_rows(adaptation, *source_of(domain(60, 0, 3)));
    EXPECT_GT(share_right(classify(adaptation, *make_source(fresh))), 0.9);
  }
}

// The minimum is the plan that solves plain entropic transport at its own tangent cost.
TEST_F(ShiftedClasses, RegularisedPlanIsOptimal) {
  constexpr double kEpsilon = 12;
  constexpr double kStrength = 0.6;
  const Adaptation adaptation =
      adapt(source_of(x), labels, source_of(y),
            {.epsilon = kEpsilon, .class_regularisation = kStrength, .solver = {.tolerance = 1e-9}});
  ASSERT_TRUE(adaptation.result.converged());
  const Matrix costs = dense_costs(x.points, y.points);
  Matrix class_mass = Matrix::Zero(3, 60);
  for (Index i = 0; i < 90; ++i) {
    const Matrix shares =
        dense_shares(costs.row(i), y.weights, adaptation.class_potentials.row(labels[i]), kEpsilon);
    class_mass.row(labels[i]) += x.weights[i] * shares;
    EXPECT_LT(largest_gap(shares * y.points, adaptation.mapped_source.row(i)), 1e-9);
  }
  EXPECT_LT(largest_gap(class_mass.colwise().sum().transpose(), y.weights), 1e-9);
  const Matrix shares = class_mass * y.weights.cwiseInverse().asDiagonal();
  const Matrix tangent = (adaptation.class_potentials.rowwise() - adaptation.result.potential.transpose()) /
                         (kStrength * kEpsilon);
  EXPECT_LT(largest_gap(tangent.array().exp(), shares), 1e-6);
}

TEST_F(ShiftedClasses, RegularisationConvergesAtSmallEpsilonAndUnbalanced) {
  for (const AdaptOptions& options : {AdaptOptions{.epsilon = 0.5, .class_regularisation = 0.5},
                                      {.unbalanced = {50, 100}, .class_regularisation = 0.9}}) {
    EXPECT_TRUE(adapt(source_of(x), labels, source_of(y), options).result.converged());
  }
}

TEST_F(ShiftedClasses, ImpossibleRequestsAreRefused) {
  expect_refusal([&] { adapt(source_of(x), labels_for(89), source_of(y)); }, "89 labels");
  expect_refusal([&] { adapt(source_of(x), {}, source_of(y), {.class_regularisation = 0.5}); }, "labels");
  expect_refusal([&] { adapt(source_of(x), labels, source_of(y), {.class_regularisation = 1}); }, "below 1");
  expect_refusal(
      [&] { adapt(source_of(x), labels, source_of(y), {.epsilon = 0, .class_regularisation = 0.5}); },
      "epsilon");
}

}  // namespace
}  // namespace stot::testing
