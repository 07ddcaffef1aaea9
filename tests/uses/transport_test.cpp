#include "stot/solvers/transport.h"

#include <set>

#include "stot/core/samplers.h"
#include "uses/dense.h"

namespace stot::testing {
namespace {

struct SolvedPair {
  SolvedPair(Measure from, Measure to, double epsilon, const Cost& cost = {}, Penalties penalties = {})
      : x(std::move(from)),
        y(std::move(to)),
        problem{source_of(x), source_of(y), cost, epsilon, penalties},
        result(solve(problem, {.tolerance = 1e-9})) {}

  Transport forward() const { return {problem, result}; }
  Transport reverse() const { return {problem, result, Direction::reverse}; }

  Measure x;
  Measure y;
  Problem problem;
  Result result;
};

/// The plan, the map, the assignment and the draws that `transport` gives `rows` all come from `plan`.
void expect_follows(Transport transport, const Measure& rows, const Measure& destinations,
                    const Matrix& plan) {
  const SourcePtr source = source_of(rows);
  EXPECT_LT(largest_gap(to_dense(transport.plan(*source, 1000), plan.rows(), plan.cols()), plan), 1e-8);
  const Matrix shares = plan.rowwise().sum().cwiseInverse().asDiagonal() * plan;
  const Applied answers = transport.apply(*source, {.assign = true, .map = true, .top_k = 3, .sample = true});
  EXPECT_LT(largest_gap(answers.mapped, shares * destinations.points), 1e-6);
  for (Index i = 0; i < rows.size(); ++i) {
    EXPECT_NEAR(shares(i, answers.assigned[i]), shares.row(i).maxCoeff(), 1e-6);
    EXPECT_EQ(answers.top(i, 0), answers.assigned[i]);
    EXPECT_GE(answers.top_mass(i, 1), answers.top_mass(i, 2));
    EXPECT_GT(shares(i, answers.sampled[i]), 0);
  }
  constexpr Index kDraws = 20000;
  const Pairs pairs = transport.pairs(*source, kDraws);
  const Matrix counts =
      to_dense({pairs.row, pairs.destination, Vector::Ones(kDraws)}, plan.rows(), plan.cols());
  const Matrix expected = plan * (kDraws / plan.sum());
  EXPECT_LT(((counts - expected).array().abs() / (expected.array() + 2).sqrt()).maxCoeff(), 5);
  EXPECT_FALSE(std::is_sorted(pairs.row.begin(), pairs.row.end()));
}

void expect_follows_both_ways(const SolvedPair& solved, const Matrix& plan) {
  expect_follows(solved.forward(), solved.x, solved.y, plan);
  expect_follows(solved.reverse(), solved.y, solved.x, plan.transpose());
}

TEST(Transport, FollowsTheEntropicPlanOfEveryCost) {
  // The last is not symmetric.
  const Cost lopsided = Cost::custom("lopsided", [](const auto& x, const auto& y, Eigen::Ref<Matrix> costs) {
    costs = dense_costs(x, 2 * y.array() + 1);
  });
  for (const Cost& cost :
       {Cost(), Cost::parse("cityblock"), Cost::parse("cosine"), Cost::parse("dot"), lopsided}) {
    SCOPED_TRACE(cost.name());
    const SolvedPair solved(normal_measure(17, 2, 1, 0.5), normal_measure(11, 2, 2, 0.5), 1, cost);
    expect_follows_both_ways(solved, dense_plan(solved.x, solved.y, cost, 1));
  }
}

TEST(Transport, FollowsAnUnbalancedPlan) {
  for (const Penalties penalties : {Penalties{1, 4}, Penalties{.source = 2}, Penalties{.target = 2}}) {
    const SolvedPair solved(normal_measure(17, 2, 1, 0.5), normal_measure(11, 2, 2, 0.5), 1, {}, penalties);
    expect_follows_both_ways(solved, dense_plan(solved.x, solved.y, {}, 1, penalties));
  }
}

TEST(Transport, FollowsTheExactPlanWhereRowsAreSplit) {
  const SolvedPair solved(normal_measure(17, 2, 1, 0.5), normal_measure(11, 2, 2, 0.5), 0);
  expect_follows_both_ways(solved, to_dense(solved.result.plan, 17, 11));
}

TEST(Transport, AssignsRepeatedRowsOneToOne) {
  Measure x = normal_measure(40, 2, 1);
  x.points = x.points.array().round();
  const SolvedPair solved(x, normal_measure(40, 2, 2), 0);
  const IndexVector assigned = solved.forward().assign(*solved.problem.source);
  EXPECT_EQ(std::set(assigned.begin(), assigned.end()).size(), 40);
}

TEST(Transport, KnowsSolvedRowsAmongNewOnesInAnyOrder) {
  const SolvedPair solved(normal_measure(30, 2, 1), normal_measure(30, 2, 2), 0);
  const Matrix fresh = normal_points(20, 2, 3);
  Matrix rows(50, 2);
  rows << fresh, solved.x.points.colwise().reverse();
  const IndexVector assigned = solved.forward().assign(*make_source(rows));
  EXPECT_EQ(assigned.tail(30).reverse(), solved.forward().assign(*solved.problem.source));
  const Matrix reduced = dense_costs(fresh, solved.y.points).rowwise() - solved.result.potential.transpose();
  for (Index i = 0; i < 20; ++i) EXPECT_EQ(reduced(i, assigned[i]), reduced.row(i).minCoeff());
}

TEST(Transport, FollowsTheExactPlanOfACostMatrix) {
  const SourcePtr costs = make_source(dense_costs(normal_points(12, 2, 1), normal_points(9, 2, 2)));
  Problem problem = cost_matrix_problem(costs);
  const Result result = solve(problem);
  problem.source = nullptr;
  Transport transport(problem, result);
  EXPECT_LT(largest_gap(to_dense(transport.plan(*costs, 9), 12, 9), to_dense(result.plan, 12, 9)), 1e-15);
  expect_refusal([&] { transport.map(*costs); }, "no target points");
}

// Large enough for float32, which cannot tell the twins apart.
TEST(Transport, AssignsAsFloat64DoesFarFromTheOrigin) {
  Measure y = moved(normal_measure(600, 3, 2), 100, 1e6);
  y.points.bottomRows(300) = y.points.topRows(300) + 1e-4 * normal_points(300, 3, 3);
  const SourcePtr rows = source_of(moved(normal_measure(2500, 3, 1), 100, 1e6));
  const Problem problem{.target = source_of(y)};
  const Result flat{.potential = Vector::Zero(600)};
  EXPECT_EQ(Transport(problem, flat).assign(*rows),
            Transport(problem, flat, Direction::forward, {.device = Device::reference}).assign(*rows));
}

TEST(Transport, SlowMapsAccuratelyAtAnyEpsilonOnAnyNumberOfThreads) {
  const SourcePtr rows = take_rows(gaussian_sampler(3, 1), {0, 17000});
  const Result result{.potential = 0.1 * normal_points(90, 1, 3)};
  for (const double epsilon : {0.1, 1e-5}) {
    const Problem problem{.target = source_of(normal_measure(90, 3, 2, 1)), .epsilon = epsilon};
    const auto answers = [&](const Runtime& runtime) {
      return Transport(problem, result, Direction::forward, runtime)
          .apply(*rows, {.map = true, .top_k = 2, .sample = true});
    };
    const Applied one = answers({.threads = 1});
    const Applied three = answers({.threads = 3});
    const Applied reference = answers({.device = Device::reference});
    EXPECT_TRUE(one.mapped == three.mapped && one.top_mass == three.top_mass && one.sampled == three.sampled);
    EXPECT_LT(largest_gap(one.mapped, reference.mapped), 1e-4);
    EXPECT_LT(17000 * largest_gap(one.top_mass, reference.top_mass), 1e-4);
    EXPECT_NE(one.sampled, answers({.seed = 1}).sampled);
  }
}

TEST(Transport, RefusesWhatItCannotAnswer) {
  SolvedPair solved(normal_measure(8, 2, 1), normal_measure(5, 2, 2), 0);
  Transport transport = solved.forward();
  expect_refusal([&] { transport.map(*make_source(Matrix::Ones(3, 4))); }, "dimension 4");
  expect_refusal([&] { transport.map(*make_source(Matrix::Constant(3, 2, std::nan("")))); }, "NaN");
  expect_refusal([&] { transport.map(*gaussian_sampler(2, 0)); }, "endless");
  expect_refusal([&] { transport.plan(*solved.problem.source, 0); }, "top-k");
  solved.result.plan.col[0] = 5;
  expect_refusal([&] { solved.forward(); }, "plan does not fit");
  solved.result.plan = {};
  solved.problem.source = nullptr;
  expect_refusal([&] { solved.reverse(); }, "needs the source");
}

}  // namespace
}  // namespace stot::testing
