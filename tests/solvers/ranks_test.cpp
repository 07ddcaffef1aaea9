#include <gmock/gmock.h>

#include "solvers/oracle.h"
#include "solvers/store_in_memory.h"
#include "solvers/threads_as_ranks.h"
#include "stot/core/error.h"
#include "stot/core/samplers.h"
#include "stot/solvers/evaluator.h"

namespace stot::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

constexpr std::array kSharedMethods{"newton", "sag", "saga", "sinkhorn", "asgd"};

Result solve_with(Communicator& ranks, const Problem& problem, Options options = {}) {
  options.communicator = &ranks;
  return solve(problem, options);
}

/// All ranks must get the same bits.
Result solve_on_ranks(int count, const Problem& problem, const Options& options = {}) {
  const std::vector<Result> results =
      on_ranks(count, [&](Communicator& ranks) { return solve_with(ranks, problem, options); });
  for (const Result& result : results) {
    EXPECT_EQ(result.potential, results[0].potential);
    EXPECT_EQ(result.value, results[0].value);
    EXPECT_EQ(result.samples, results[0].samples);
    EXPECT_EQ(result.stop_reason, results[0].stop_reason);
  }
  return results[0];
}

/// The message of the Error that `job` throws on each rank.
template <class Error, class Job>
std::vector<std::string> errors_on_ranks(int count, Job job) {
  return on_ranks(count, [&](Communicator& ranks) -> std::string {
    try {
      job(ranks);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  });
}

void expect_solved_on_ranks(int count, const DenseProblem& dense, const Options& options) {
  SCOPED_TRACE(::testing::Message() << options.method << " on " << count << " ranks");
  const Result shared = solve_on_ranks(count, dense.problem(), options);
  ASSERT_TRUE(shared.converged());
  const auto at = dense.figures_at(shared.potential);
  EXPECT_LE(at.marginal_error, options.method == "asgd" ? *shared.marginal_error + 1e-12 : 1e-3);
  EXPECT_NEAR(*shared.value, at.semi_dual, 1e-5 * at.semi_dual);
  const Result lone = solve(dense.problem(), options);
  EXPECT_NEAR(*shared.value, *lone.value, 1e-3 * *lone.value);
  // The ranks draw the same samples and sketches as a lone process, so only rounding can change the path.
  EXPECT_NEAR(shared.passes, lone.passes, 0.25 * lone.passes);
  if (shared.upper_bound) {
    EXPECT_GE(*shared.upper_bound, *lone.lower_bound);
  }
}

/// Stands in for a file, and shows each read to `watch`.
class WatchedSource final : public Source {
 public:
  WatchedSource(SourcePtr source, std::function<void(RowRange)> watch)
      : source_(std::move(source)), info_(source_->info()), watch_(std::move(watch)) {
    info_.in_memory = false;
  }

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override {
    watch_(rows);
    source_->read(rows, points);
  }
  void read_weights(RowRange rows, double* weights) const override {
    watch_(rows);
    source_->read_weights(rows, weights);
  }

 private:
  SourcePtr source_;
  SourceInfo info_;
  std::function<void(RowRange)> watch_;
};

TEST(Ranks, CollectivesGiveAllTheSameValues) {
  on_ranks(3, [](Communicator& ranks) {
    for (const Index size : {0, 2, 7}) {
      const Vector own = Vector::LinSpaced(size, 1, static_cast<double>(size));
      Vector sum = own * (ranks.rank() + 1);
      ranks.sum(sum);
      EXPECT_EQ(sum, 6 * own);
    }
    EXPECT_EQ(ranks.gather(std::vector<double>(ranks.rank(), ranks.rank())), (std::vector<double>{1, 2, 2}));
    EXPECT_EQ(ranks.least(ranks.rank() - 5), -5);
    const RowRange share = ranks.share(std::numeric_limits<Index>::max());
    EXPECT_EQ(share.first + share.count == std::numeric_limits<Index>::max(), ranks.rank() == 2);
    return 0;
  });
}

TEST(Ranks, UnevenShardsGiveTheLoneAnswer) {
  DenseProblem dense = gaussian_problem(200, 23, 3, 0.3, 1, 1.5);
  std::sort(dense.source.points.col(0).begin(), dense.source.points.col(0).end());
  for (const char* method : kSharedMethods) expect_solved_on_ranks(3, dense, {.method = method});
  expect_solved_on_ranks(3, dense, {.method = "sinkhorn", .textbook = true});
}

TEST(Ranks, MoreRanksThanRows) {
  for (const char* method : kSharedMethods)
    expect_solved_on_ranks(5, gaussian_problem(3, 4, 2, 1, 2), {.method = method});
  expect_solved_on_ranks(3, gaussian_problem(1, 1, 2, 1, 3), {});
}

TEST(Ranks, SlowEachReadsOnlyItsOwnRows) {
  // Large enough for the warm-up on samples, and wide enough for costs to be remembered.
  DenseProblem dense = gaussian_problem(7001, 40, 48, 2, 4);
  dense.source.weights.head(2500).setZero();
  dense.target.weights[5] = 0;
  for (Measure* cloud : {&dense.source, &dense.target}) cloud->weights /= cloud->weights.sum();
  for (const char* method : kSharedMethods) {
    expect_solved_on_ranks(3, dense, {.method = method});
    on_ranks(3, [&](Communicator& ranks) {
      const RowRange own = ranks.share(7001);
      Problem problem = dense.problem();
      problem.source = std::make_shared<WatchedSource>(problem.source, [own](RowRange rows) {
        EXPECT_TRUE(rows.first >= own.first && rows.first + rows.count <= own.first + own.count);
      });
      EXPECT_EQ(suggest_epsilon(problem, {}, &ranks), suggest_epsilon(dense.problem()));
      return solve_with(ranks, problem, {.method = method});
    });
  }
}

TEST(Ranks, SlowCoarseStartAndSkippingAreShared) {
  const Problem problem = gaussian_problem(6001, 5000, 2, 0.01, 15).problem();
  const Result lone = solve(problem);
  const Result shared = solve_on_ranks(3, problem);
  ASSERT_TRUE(shared.converged());
  EXPECT_LE(Evaluator(problem)(shared.potential).marginal_error, 1e-3);
  EXPECT_NEAR(*shared.value, *lone.value, 1e-3 * *lone.value);
  EXPECT_NEAR(shared.passes, lone.passes, 2);
}

TEST(Ranks, LargerTargetIsTheOneDivided) {
  const DenseProblem dense = gaussian_problem(20, 101, 2, 0.3, 5);
  expect_solved_on_ranks(3, dense, {});
  const Vector solved = solve(dense.problem(), {.tolerance = 1e-6}).potential;
  EXPECT_LE(solve_on_ranks(3, dense.problem(), {.initial_potential = solved}).passes, 3);
}

TEST(Ranks, CostMatrixAndUnbalancedMatchTheOracle) {
  DenseProblem dense = gaussian_problem(40, 25, 2, 0.5, 6);
  dense.target.weights[3] = 0;
  dense.target.weights /= dense.target.weights.sum();
  const Problem matrix = cost_matrix_problem(make_source(dense.costs(), dense.source.weights),
                                             dense.target.weights, dense.epsilon);
  const Result result = solve_on_ranks(3, matrix);
  EXPECT_NEAR(*result.value, dense.optimum().value, 1e-3 * *result.value);
  EXPECT_NEAR(result.potential[3], solve(matrix).potential[3], 1e-6);

  dense = gaussian_problem(40, 25, 2, 0.5, 7);
  dense.unbalanced = {1, 3};
  const double value = dense.optimum().value;
  EXPECT_NEAR(*solve_on_ranks(3, dense.problem()).value, value, 1e-3 * value);
}

TEST(Ranks, EndlessSourceGivesTheLoneSamples) {
  const Problem problem{gaussian_sampler(2, 1), make_source(normal_points(12, 2, 8))};
  const Result lone = solve(problem, {.tolerance = 0.15});
  const Result shared = solve_on_ranks(3, problem, {.tolerance = 0.15});
  EXPECT_TRUE(shared.converged());
  EXPECT_EQ(shared.samples, lone.samples);
  EXPECT_NEAR(*shared.value, *lone.value, 1e-9);
  EXPECT_NEAR(*shared.value_stderr, *lone.value_stderr, 1e-9);
  EXPECT_NEAR(*shared.marginal_error, *lone.marginal_error, 1e-9);
}

TEST(Ranks, BadRowOnOneRankEndsAllWithItsMessage) {
  DenseProblem dense = gaussian_problem(90, 10, 2, 0.3, 9);
  dense.source.points(77, 1) = NAN;
  EXPECT_THAT(
      errors_on_ranks<InputError>(3, [&](Communicator& ranks) { solve_with(ranks, dense.problem()); }),
      Each(AllOf(HasSubstr("NaN"), HasSubstr("row 77"), HasSubstr("rank 2"))));
}

TEST(Ranks, FailureInMidSolveEndsAllAndLeavesThemUsable) {
  const Problem problem = gaussian_problem(90, 10, 2, 0.1, 10).problem();
  const auto fail_once = [&](Communicator& ranks) {
    const auto fail = [&](const Progress& progress) {
      if (ranks.rank() == 1 && progress.point.passes > 2) throw std::runtime_error("the disk is gone");
    };
    try {
      solve_with(ranks, problem, {.on_progress = fail});
    } catch (...) {
      EXPECT_TRUE(solve_with(ranks, problem).converged());
      throw;
    }
  };
  EXPECT_THAT(errors_on_ranks<std::runtime_error>(3, fail_once), Each(HasSubstr("the disk is gone (rank 1")));
}

TEST(Ranks, SequentialMethodsAndDifferentShapesAreRefused) {
  const Problem problem = gaussian_problem(20, 10, 2, 0, 11).problem();
  EXPECT_THAT(errors_on_ranks<InputError>(2, [&](Communicator& ranks) { solve_with(ranks, problem); }),
              Each(HasSubstr("sequential")));
  const auto differ = [](Communicator& ranks) {
    solve_with(ranks, gaussian_problem(20 + ranks.rank(), 10, 2, 1, 11).problem());
  };
  EXPECT_THAT(errors_on_ranks<InputError>(2, differ), Each(HasSubstr("another shape")));
}

TEST(Ranks, BudgetsCountAllRanksWork) {
  const Problem problem = gaussian_problem(100, 20, 2, 0.01, 12).problem();
  EXPECT_EQ(solve_on_ranks(3, problem, {.tolerance = 0, .max_passes = 5}).passes, 5);
  EXPECT_EQ(solve_on_ranks(3, problem, {.method = "asgd", .tolerance = 0, .max_seconds = 0.02}).stop_reason,
            StopReason::max_seconds);
}

TEST(Ranks, SlowOneRankInterruptsAllAndTheyResumeToTheSameBits) {
  const Problem problem = gaussian_problem(6500, 20, 2, 0.2, 13).problem();
  for (const char* method : kSharedMethods) {
    const Result expected = solve_on_ranks(2, problem, {.method = method});
    const std::vector<Result> results = on_ranks(2, [&](Communicator& ranks) {
      StoreInMemory store;
      std::atomic<bool> cancel = false;
      const Options options{.method = method,
                            .runtime = {.cancel = &cancel},
                            .checkpoint = &store,
                            .on_progress = [&](const Progress&) { cancel = ranks.rank() == 1; }};
      Result result;
      do {
        cancel = false;
        result = solve_with(ranks, problem, options);
      } while (result.stop_reason == StopReason::interrupted);
      EXPECT_EQ(store.load().has_value(), ranks.rank() == 0);
      return result;
    });
    EXPECT_EQ(results[1].potential, expected.potential) << method;
    EXPECT_EQ(results[1].passes, expected.passes) << method;
  }
}

TEST(Ranks, AnotherNumberOfRanksResumesACheckpoint) {
  for (const DenseProblem& dense :
       {gaussian_problem(100, 30, 2, 0.05, 14), gaussian_problem(30, 100, 2, 0.05, 14)}) {
    for (const char* method : {"newton", "sag"}) {
      StoreInMemory store;
      EXPECT_FALSE(
          solve_on_ranks(3, dense.problem(), {.method = method, .max_passes = 4, .checkpoint = &store})
              .converged());
      EXPECT_FALSE(
          solve(dense.problem(), {.method = method, .max_passes = 6, .checkpoint = &store}).converged());
      const Result result = solve_on_ranks(2, dense.problem(), {.method = method, .checkpoint = &store});
      EXPECT_LE(dense.figures_at(result.potential).marginal_error, 1e-3);
      EXPECT_NEAR(result.passes, solve(dense.problem(), {.method = method}).passes, 1);
    }
  }
}

}  // namespace
}  // namespace stot::testing
