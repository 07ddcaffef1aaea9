#include "stot/solvers/distance.h"
#include "uses/dense.h"

namespace stot::testing {
namespace {

using PairFunction = std::function<double(const Measure&, const Measure&)>;

/// Central differences along a random direction in each of the four arguments.
void expect_gradients(const Gradients& gradients, const PairFunction& function, const Measure& x,
                      const Measure& y) {
  constexpr double kStep = 1e-5;
  for (const bool of_source : {true, false}) {
    const Measure& cloud = of_source ? x : y;
    const CloudGradient& gradient = of_source ? gradients.source : gradients.target;
    const auto slope = [&](const Matrix& points, const Vector& weights) {
      const auto at = [&](double step) {
        const Measure changed{cloud.points + step * points, cloud.weights + step * weights};
        return of_source ? function(changed, y) : function(x, changed);
      };
      return (at(kStep) - at(-kStep)) / (2 * kStep);
    };
    const Matrix points = normal_points(cloud.size(), cloud.dimension(), 7);
    const Vector weights = normal_points(cloud.size(), 1, 8).cwiseProduct(cloud.weights);
    EXPECT_NEAR(gradient.points.cwiseProduct(points).sum(), slope(points, 0 * weights),
                1e-5 * gradient.points.norm());
    EXPECT_NEAR(gradient.weights.dot(weights), slope(0 * points, weights), 1e-5 * gradient.weights.norm());
  }
}

struct Gradient : ::testing::Test {
  Gradient() {
    // Gradients are in the weights as given, not as normalised.
    x.weights *= 3;
    y.weights *= 0.5;
  }

  void check_value(const Cost& cost, double epsilon, Penalties penalties = {}) const {
    const auto problem = [&](const Measure& u, const Measure& v) {
      return Problem{source_of(u), source_of(v), cost, epsilon, penalties};
    };
    const auto value = [&](const Measure& u, const Measure& v) {
      if (epsilon == 0) return solve(problem(u, v)).value.value();
      return dense_value({u.points, u.weights / u.weights.sum()}, {v.points, v.weights / v.weights.sum()},
                         cost, epsilon, penalties);
    };
    expect_gradients(value_gradients(problem(x, y), solve(problem(x, y), {.tolerance = 1e-9})), value, x, y);
  }

  void check_distance(DistanceOptions options) const {
    options.solver.tolerance = 1e-7;
    DistanceOptions with_gradients = options;
    with_gradients.gradients = true;
    const auto value = [&](const Measure& u, const Measure& v) {
      return distance(source_of(u), source_of(v), options).value;
    };
    const Distance found = distance(source_of(x), source_of(y), with_gradients);
    EXPECT_NEAR(found.value, value(x, y), 1e-12 * found.value);
    expect_gradients(found.gradients, value, x, y);
  }

  static std::vector<std::pair<Cost, double>> costs_with_epsilon() {
    std::vector<std::pair<Cost, double>> costs;
    for (std::string name : Cost::built_in_names()) {
      if (name.ends_with(":P")) name.replace(name.size() - 1, 1, "2.7");
      costs.emplace_back(Cost::parse(name), name == "haversine" ? 100 : 1);
    }
    costs.emplace_back(Cost::parse("euclidean").raised_to(1.3), 1);
    costs.emplace_back(Cost::parse("cosine").raised_to(2), 1);
    return costs;
  }

  Measure x = moved(normal_measure(9, 2, 1, 0.5), 0.7, 0);
  Measure y = moved(normal_measure(35, 2, 2, 0.5), 0.7, 0.5);
};

TEST_F(Gradient, OfTheValueUnderEveryCost) {
  for (const auto& [cost, epsilon] : costs_with_epsilon()) {
    SCOPED_TRACE(cost.name());
    check_value(cost, epsilon);
    check_value(cost, 0);
  }
}

TEST_F(Gradient, OfTheUnbalancedValue) {
  check_value({}, 1, {2, 0.5});
  check_value(Cost::parse("euclidean"), 1, {.source = 2});
  check_value({}, 1, {.target = 2});
}

TEST_F(Gradient, OfTheSinkhornDivergenceUnderEveryCost) {
  for (const auto& [cost, epsilon] : costs_with_epsilon()) {
    SCOPED_TRACE(cost.name());
    check_distance({.kind = "sinkhorn", .cost = cost, .epsilon = epsilon});
  }
}

TEST_F(Gradient, OfMmdAndWassersteinWithAndWithoutRootAndSmoothing) {
  for (DistanceOptions options : {DistanceOptions{.p = 3},
                                  {.kind = "sinkhorn", .epsilon = 1},
                                  {.kind = "mmd", .bandwidth = 0.8},
                                  {.kind = "mmd", .kernel = "energy"}}) {
    SCOPED_TRACE(options.kind + " " + options.kernel);
    check_distance(options);
    options.root = false;
    options.smooth = 0.3;
    options.smooth_samples = 30;
    options.smooth_draws = 2;
    check_distance(options);
  }
}

TEST_F(Gradient, OfTheSinkhornDivergenceKeepsItsDigitsNearZero) {
  const Distance found = distance(source_of(x), source_of(moved(x, 1, 1e-4)),
                                  {.kind = "sinkhorn", .epsilon = 0.5, .gradients = true});
  const Matrix expected = (-2e-4 / 3 * x.weights).replicate(1, 2);
  EXPECT_LT((found.gradients.source.points - expected).norm(), 1e-2 * expected.norm());
}

TEST_F(Gradient, NeedsABuiltInCost) {
  const Cost own =
      Cost::custom("own", [](const auto&, const auto&, Eigen::Ref<Matrix> costs) { costs.setOnes(); });
  expect_refusal([&] { distance(source_of(x), source_of(y), {.cost = own, .gradients = true}); }, "built-in");
}

}  // namespace
}  // namespace stot::testing
