#include <gmock/gmock.h>

#include "solvers/oracle.h"
#include "solvers/store_in_memory.h"
#include "stot/core/error.h"
#include "stot/core/samplers.h"

namespace stot::testing {
namespace {

std::vector<Options> iterative_methods() {
  std::vector<Options> all;
  for (const char* method : {"newton", "sag", "saga", "sinkhorn", "asgd"}) all.push_back({.method = method});
  for (const char* method : {"sag", "asgd"})
    all.push_back({.method = method, .textbook = true, .batch = 50, .tolerance = 0.03});
  return all;
}

TEST(Driver, SlowBitsDoNotDependOnThreads) {
  const Problem problem = gaussian_problem(7000, 250, 3, 0.2, 1).problem();
  for (Options options : iterative_methods()) {
    const Result expected = solve(problem, options);
    for (const int threads : {1, 7}) {
      options.runtime.threads = threads;
      const Result actual = solve(problem, options);
      EXPECT_EQ(actual.potential, expected.potential) << options.method;
      EXPECT_EQ(actual.value, expected.value) << options.method;
    }
  }
}

TEST(Driver, SlowResumesToTheSameBitsAfterEveryStep) {
  const Problem problem = gaussian_problem(6500, 40, 2, 0.1, 2).problem();
  for (Options options : iterative_methods()) {
    const Result expected = solve(problem, options);
    StoreInMemory store;
    std::atomic<bool> cancel = false;
    options.checkpoint = &store;
    options.runtime.cancel = &cancel;
    options.on_progress = [&](const Progress&) { cancel = true; };
    Result actual;
    do {
      cancel = false;
      actual = solve(problem, options);
      EXPECT_EQ(actual.potential.size(), 40);
    } while (actual.stop_reason == StopReason::interrupted);
    EXPECT_TRUE(actual.converged());
    EXPECT_EQ(actual.potential, expected.potential) << options.method;
    EXPECT_EQ(actual.passes, expected.passes) << options.method;
  }
}

TEST(Driver, RefusesTheCheckpointOfAnotherProblem) {
  DenseProblem dense = gaussian_problem(20, 15, 2, 0.1, 3);
  StoreInMemory store;
  solve(dense.problem(), {.max_passes = 2, .checkpoint = &store});
  const Checkpoint before = *store.load();
  dense.source.points(19, 1) += 1e-9;
  EXPECT_THAT([&] { solve(dense.problem(), {.checkpoint = &store}); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("source data")));
  EXPECT_EQ(store.load()->state.size(), before.state.size());
  EXPECT_EQ(store.load()->identity, before.identity);
}

TEST(Driver, RefusesBadRequestsWithTheCause) {
  const Problem good = gaussian_problem(20, 15, 2, 0.1, 4).problem();
  const auto expect_refused = [](const Problem& problem, const Options& options, const char* cause) {
    EXPECT_THAT([&] { solve(problem, options); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(cause)));
  };
  expect_refused({good.source, good.target, {}, -1}, {}, "epsilon must be");
  expect_refused({good.source, good.target, {}, NAN}, {}, "epsilon must be");
  expect_refused({good.source, good.target}, {.method = "sag"}, "needs an epsilon above 0");
  expect_refused({good.source, good.target, {}, 0, {1, 1}}, {}, "unbalanced");
  expect_refused({good.source, gaussian_sampler(2, 0), {}, 1}, {}, "endless");
  expect_refused({gaussian_sampler(2, 0), good.target, {}, 1}, {.method = "newton"}, "finite source");
  expect_refused({good.source, make_source(Matrix::Ones(3, 5)), {}, 1}, {}, "dimensions differ");
  expect_refused({good.source, make_source(Matrix::Constant(3, 2, 1e200)), {}, 1}, {}, "too large");
  expect_refused(good, {.method = "emd"}, "needs epsilon 0");
  expect_refused(good, {.method = "sgd"}, "unknown method");
  expect_refused(good, {.method = "sag", .step = 3}, "textbook");
  expect_refused(good, {.max_passes = 0}, "max-passes");
  expect_refused(good, {.initial_potential = Vector::Zero(3)}, "3 entries");
  expect_refused(good, {.runtime = {.memory = 1 << 20}}, "is needed");
}

TEST(Driver, UnreachableToleranceStalls) {
  const Result result = solve(gaussian_problem(20, 15, 2, 0.1, 5).problem(), {.tolerance = 1e-30});
  EXPECT_EQ(result.stop_reason, StopReason::stalled);
  EXPECT_LT(*result.marginal_error, 1e-12);
}

TEST(Driver, SlowCountsPairsPast2To31) {
  const Problem problem = gaussian_problem(50000, 44000, 2, 1, 6, 0).problem();
  const Result result = solve(problem, {.method = "sinkhorn", .textbook = true, .max_passes = 1});
  EXPECT_EQ(result.passes, 1);
  EXPECT_EQ(result.samples, 50000);
  EXPECT_LT(*result.marginal_error, 1);
}

}  // namespace
}  // namespace stot::testing
