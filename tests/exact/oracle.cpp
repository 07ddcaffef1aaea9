#include "exact/oracle.h"

#include <lemon/network_simplex.h>
#include <lemon/static_graph.h>

namespace stot::exact_test {

double lemon_value(const Matrix& costs, const Vector& a, const Vector& b) {
  using Graph = lemon::StaticDigraph;
  const int rows = static_cast<int>(a.size());
  std::vector<std::pair<int, int>> ends;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < b.size(); ++j) ends.emplace_back(i, rows + j);
  }
  Graph graph;
  graph.build(rows + static_cast<int>(b.size()), ends.begin(), ends.end());
  Graph::ArcMap<std::int64_t> prices(graph);
  for (int k = 0; k < costs.size(); ++k) prices[Graph::arc(k)] = std::llround(costs.data()[k]);
  Graph::NodeMap<std::int64_t> supplies(graph);
  for (int i = 0; i < rows; ++i) supplies[Graph::node(i)] = std::llround(a[i] * b.sum());
  for (int j = 0; j < b.size(); ++j) supplies[Graph::node(rows + j)] = -std::llround(b[j] * a.sum());
  lemon::NetworkSimplex<Graph, std::int64_t> simplex(graph);
  EXPECT_EQ(simplex.costMap(prices).supplyMap(supplies).run(), simplex.OPTIMAL);
  return static_cast<double>(simplex.totalCost<long double>() / a.sum() / b.sum());
}

Matrix normal_points(Random& random, Index rows, Index dimension) {
  Matrix points(rows, dimension);
  random.fill_normal({points.data(), points.data() + points.size()});
  return points;
}

Matrix whole_numbers(Random& random, Index rows, Index columns, Index lowest, Index highest) {
  Matrix numbers(rows, columns);
  for (Index k = 0; k < numbers.size(); ++k) numbers.data()[k] = lowest + random.below(highest - lowest + 1);
  return numbers;
}

Vector counts(Random& random, Index size, Index highest) {
  Vector weights = whole_numbers(random, size, 1, 0, highest);
  weights[random.below(size)] += 1;
  return weights;
}

Vector log_normal(Random& random, Index size, double sigma) {
  Vector weights(size);
  for (double& weight : weights) weight = std::exp(sigma * random.normal());
  return weights;
}

Instance Instance::from_costs(Matrix costs, Vector a, Vector b) {
  return {.x = std::move(costs), .a = std::move(a), .b = std::move(b), .cost = Cost::matrix()};
}

Problem Instance::problem() const {
  if (cost.kind() == Cost::Kind::matrix) return cost_matrix_problem(make_source(x, a), b);
  return {.source = make_source(x, a), .target = make_source(y, b), .cost = cost};
}

Matrix Instance::costs() const {
  if (cost.kind() == Cost::Kind::matrix) return x;
  Matrix all(x.rows(), y.rows());
  const Index dimension = x.cols();
  const Index columns = y.rows();
  for (Index k = 0; k < all.size(); ++k) {
    all.data()[k] = cost(x.data() + k / columns * dimension, y.data() + k % columns * dimension, dimension);
  }
  return all;
}

Result Instance::solve(Options options) const {
  options.method = "emd";
  return stot::solve(problem(), options);
}

namespace {

testing::AssertionResult check_plan(const Instance& instance, const Matrix& costs, const Result& result,
                                    double& magnitude) {
  const SparsePlan& plan = result.plan;
  Vector rows = instance.a / instance.a.sum();
  Vector columns = instance.b / instance.b.sum();
  long double cost = 0;
  for (Index k = 0; k < plan.mass.size(); ++k) {
    if (!(plan.mass[k] > 0)) return testing::AssertionFailure() << "a mass of " << plan.mass[k];
    if (k > 0 && std::pair(plan.row[k - 1], plan.col[k - 1]) >= std::pair(plan.row[k], plan.col[k])) {
      return testing::AssertionFailure() << "the plan is not sorted";
    }
    rows[plan.row[k]] -= plan.mass[k];
    columns[plan.col[k]] -= plan.mass[k];
    cost += plan.mass[k] * costs(plan.row[k], plan.col[k]);
    magnitude += plan.mass[k] * std::abs(costs(plan.row[k], plan.col[k]));
  }
  if (const double error = rows.lpNorm<1>() + columns.lpNorm<1>(); !(error < 1e-12)) {
    return testing::AssertionFailure() << "the marginals are off by " << error;
  }
  if (!(std::abs(cost - *result.value) <= 1e-13 * magnitude)) {
    return testing::AssertionFailure() << "the plan costs " << cost << ", not " << *result.value;
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult is_feasible(const Instance& instance, const Result& result) {
  double magnitude = 0;
  return check_plan(instance, instance.costs(), result, magnitude);
}

testing::AssertionResult is_proved(const Instance& instance, const Result& result) {
  if (!result.converged()) return testing::AssertionFailure() << to_string(result.stop_reason);
  const Matrix costs = instance.costs();
  double magnitude = 0;
  if (auto feasible = check_plan(instance, costs, result, magnitude); !feasible) return feasible;

  const double* const g = result.potential.data();
  const Index columns = costs.cols();
  const double total = instance.a.sum();
  long double dual = instance.b.dot(result.potential) / instance.b.sum();
  for (Index i = 0; i < costs.rows(); ++i) {
    const double f = result.source_potential[i];
    const double* const row = &costs(i, 0);
    dual += instance.a[i] / total * f;
    for (Index j = 0; j < columns; ++j) {
      const double rounding = 1e-13 * (std::abs(f) + std::abs(g[j]) + magnitude);
      if (!(f + g[j] <= row[j] + rounding)) {
        return testing::AssertionFailure() << "the potentials exceed the cost at " << i << ", " << j;
      }
    }
  }
  const double allowed = magnitude > 0 ? 1e-9 * magnitude : 1e-9;
  if (!(std::abs(dual - *result.value) <= allowed && *result.upper_bound - *result.lower_bound <= allowed &&
        *result.lower_bound <= *result.value && *result.value <= *result.upper_bound)) {
    return testing::AssertionFailure()
           << "value " << *result.value << ", above the dual by " << *result.value - dual
           << ", with a gap of " << *result.upper_bound - *result.lower_bound;
  }
  return testing::AssertionSuccess();
}

}  // namespace stot::exact_test
