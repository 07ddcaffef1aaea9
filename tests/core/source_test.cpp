#include <gmock/gmock.h>

#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/samplers.h"
#include "stot/core/survey.h"
#include "support/clouds.h"

namespace stot::testing {
namespace {

/// Each row holds its own number, and nothing is stored.
class CountingSource final : public Source {
 public:
  explicit CountingSource(Index rows) : info_{.name = "counting", .rows = rows, .dimension = 1} {}
  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override {
    for (Index i = 0; i < rows.count; ++i) points[i] = static_cast<double>(rows.first + i);
  }

 private:
  SourceInfo info_;
};

TEST(Pipeline, DeliversRangesInOrderWithRowNumbersPast2To31) {
  constexpr Index kFar = Index{1} << 33;
  const CountingSource source(2 * kFar);
  const std::vector<RowRange> ranges{{5, 1000}, {7, 0}, {(Index{1} << 31) - 50, 100}, {kFar, 333}};
  std::vector<Index> expected;
  for (const RowRange& range : ranges) {
    for (Index i = 0; i < range.count; ++i) expected.push_back(range.first + i);
  }
  for (const int threads : {1, 2, 7}) {
    std::vector<Index> seen;
    with_threads(threads, [&] {
      stream_rows(source, ranges, {.batch_rows = 64, .weight_scale = 0.5}, {}, [&](const Batch& batch) {
        for (Index i = 0; i < batch.size; ++i) {
          EXPECT_EQ(batch.point(i)[0], batch.row_number(i));
          EXPECT_EQ(batch.weights[i], 0.5);
          seen.push_back(batch.row_number(i));
        }
      });
    });
    EXPECT_EQ(seen, expected);
  }
}

TEST(Pipeline, SlowStreamsMoreThan2To31Rows) {
  constexpr Index kRows = (Index{1} << 31) + 12345;
  Index next = 0;
  stream_rows(CountingSource(kRows), {.read_points = false}, {}, [&](const Batch& batch) {
    ASSERT_EQ(batch.first_row, next);
    next += batch.size;
  });
  EXPECT_EQ(next, kRows);
}

TEST(Pipeline, StopsWhenCancelled) {
  std::atomic<bool> cancel = false;
  int batches = 0;
  const auto consume = [&](const Batch&) { cancel = ++batches == 3; };
  EXPECT_THROW(stream_rows(CountingSource(1000), {.batch_rows = 10}, {.cancel = &cancel}, consume),
               Interrupted);
  EXPECT_EQ(batches, 3);
}

TEST(Survey, NamesTheFirstBadRow) {
  const auto expect_refused = [](const Matrix& points, const Vector& weights, const char* cost,
                                 const char* message) {
    EXPECT_THAT([&] { load_measure(make_source(points, weights, "cloud.h5"), Cost::parse(cost), "source"); },
                ::testing::ThrowsMessage<InputError>(::testing::ContainsRegex(message)));
  };
  Matrix points = normal_points(40000, 2, 1);
  Vector weights = Vector::Ones(40000);
  expect_refused(points, 0 * weights, "dot", "cloud.h5: the source weights sum to zero");
  expect_refused(points, Vector::Ones(3), "dot", "3 weights for 40000 points");
  expect_refused(Matrix(0, 2), {}, "dot", "no rows");
  weights[39999] = 0;
  points(39999, 1) = INFINITY;
  expect_refused(points, weights, "dot", "infinite.*column 1.*row 39999");
  weights[30000] = -1;
  expect_refused(points, weights, "dot", "negative weight -1.*row 30000");
  points.row(20000).setZero();
  expect_refused(points, weights, "cosine", "zero vector.*row 20000");
}

TEST(Survey, FingerprintFollowsTheValuesAndNotTheirType) {
  FloatMatrix points = normal_points(50, 3, 2).cast<float>();
  const auto fingerprint = [](const SourcePtr& source) {
    return check_source(source, {}, "source", {}).survey.fingerprint;
  };
  const std::uint64_t original = fingerprint(make_float_source(points));
  EXPECT_EQ(fingerprint(make_source(points.cast<double>())), original);
  EXPECT_NE(fingerprint(make_float_source(points, lognormal_weights(50, 1, 1))), original);
  points.row(3).swap(points.row(4));
  EXPECT_NE(fingerprint(make_float_source(points)), original);
}

TEST(Samplers, RowsDependOnlyOnTheSeedAndTheirNumber) {
  for (const SourcePtr& sampler : {gaussian_sampler(5, 1), uniform_sampler(5, 1)}) {
    const Matrix all = load_measure(take_rows(sampler, {0, 3000}), {}, "source").points;
    EXPECT_EQ(load_measure(take_rows(sampler, {1001, 700}), {}, "source").points, all.middleRows(1001, 700));
  }
  EXPECT_NE(load_measure(take_rows(gaussian_sampler(5, 1), {0, 3}), {}, "source").points,
            load_measure(take_rows(gaussian_sampler(5, 2), {0, 3}), {}, "source").points);
}

TEST(Samplers, MixtureHasItsMoments) {
  const Matrix covariance{{1, 1.5}, {1.5, 4}};
  const SourcePtr mixture =
      mixture_sampler({{Vector::Zero(2), covariance, 3}, {Vector::Constant(2, 4), {}, 1}}, 3);
  const Matrix points = load_measure(take_rows(mixture, {0, 100000}), {}, "source").points;
  EXPECT_NEAR(points.col(0).mean(), 1, 0.03);
  EXPECT_NEAR(points.col(0).dot(points.col(1)) / 1e5, 0.75 * 1.5 + 0.25 * 16, 0.1);
  EXPECT_NEAR(points.col(1).squaredNorm() / 1e5, 0.75 * 4 + 0.25 * 17, 0.1);
  EXPECT_THROW(mixture_sampler({{Vector::Zero(2), Matrix{{1, 2}, {2, 1}}}}, 0), InputError);
}

}  // namespace
}  // namespace stot::testing
