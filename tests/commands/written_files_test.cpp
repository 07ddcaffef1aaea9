#include <gmock/gmock.h>

#include <fstream>

#include "stot/core/error.h"
#include "stot/core/samplers.h"
#include "stot/core/survey.h"
#include "stot/io/checkpoint_file.h"
#include "stot/io/hdf5_writer.h"
#include "stot/io/output_file.h"
#include "stot/io/result_file.h"
#include "support/clouds.h"

namespace stot {
namespace {

class WrittenFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = ::testing::TempDir() + "stot-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
    path_ = folder_ / "out";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string contents() const {
    std::ifstream file(path_);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  /// By a new file, since file systems sync one that is overwritten.
  void replace_contents(const std::string& bytes) const {
    std::filesystem::remove(path_);
    std::ofstream(path_) << bytes;
  }
  Index file_count() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

  std::filesystem::path folder_;
  std::filesystem::path path_;
};

TEST_F(WrittenFiles, NothingChangesBeforeTheCommit) {
  write_file(path_, "old");
  OutputFile(path_).write("given up");
  Hdf5Writer(path_).write("numbers", Vector(Vector::Ones(5)));
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(WrittenFiles, TwoWritersOfOneNameDoNotMix) {
  OutputFile first(path_);
  first.write("first");
  write_file(path_, "second");
  first.commit();
  EXPECT_EQ(contents(), "first");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(WrittenFiles, EveryDamagedByteOfACheckpointIsFound) {
  const Checkpoint saved{.identity = {{"epsilon", "0.5"}, {"", ""}},
                         .state = {{"g", {1e-300, -2}}, {"none", {}}}};
  CheckpointFile file(path_);
  EXPECT_FALSE(file.load());
  file.save(saved);
  EXPECT_EQ(file.load()->identity, saved.identity);
  EXPECT_EQ(file.load()->state, saved.state);

  const std::string whole = contents();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] = char(flipped[i] ^ 0x40);
    replace_contents(flipped);
    EXPECT_THROW(file.load(), InputError) << i;
    replace_contents(i > 0 ? whole.substr(0, i) : whole + "x");
    EXPECT_THROW(file.load(), InputError) << i;
  }
}

TEST_F(WrittenFiles, AResultComesBackWithItsProblem) {
  const Measure source = testing::normal_measure(3, 2, 1, 1.0);
  const FloatMatrix target = testing::normal_points(2, 2, 2).cast<float>();
  const Problem problem{make_source(source.points, source.weights),
                        make_float_source(target),
                        Cost::parse("minkowski:3").raised_to(1.5),
                        0.25,
                        {.target = 4}};
  const Result result{.value = 1.5,
                      .stop_reason = StopReason::max_passes,
                      .method = "emd",
                      .epsilon = 0.25,
                      .samples = Index{1} << 40,
                      .potential = Vector{{1, 2}},
                      .source_potential = Vector{{3, 4, 5}},
                      .plan = {IndexVector{{0, 2}}, IndexVector{{1, 0}}, Vector{{0.25, 0.75}}},
                      .trace = {{.passes = 1, .value = 7}, {.passes = 2, .marginal_error = 8}}};
  write_result(path_, problem, result);
  const auto [saved_problem, saved, columns] = read_result(path_);
  std::filesystem::remove(path_);

  EXPECT_EQ(load_measure(saved_problem.source, {}, "source").points, source.points);
  EXPECT_TRUE(load_measure(saved_problem.source, {}, "source").weights.isApprox(source.weights, 1e-15));
  EXPECT_EQ(load_measure(saved_problem.target, {}, "target").points, target.cast<double>());
  EXPECT_EQ(saved_problem.cost.name(), problem.cost.name());
  EXPECT_EQ(saved_problem.epsilon, 0.25);
  EXPECT_EQ(saved_problem.unbalanced.source, INFINITY);
  EXPECT_EQ(saved_problem.unbalanced.target, 4);
  EXPECT_EQ(saved.value, 1.5);
  EXPECT_FALSE(saved.upper_bound);
  EXPECT_EQ(saved.stop_reason, result.stop_reason);
  EXPECT_EQ(saved.samples, result.samples);
  EXPECT_EQ(saved.source_potential, result.source_potential);
  EXPECT_EQ(saved.plan.col, result.plan.col);
  EXPECT_EQ(saved.trace.at(1).marginal_error, 8);
}

TEST_F(WrittenFiles, AHugeSourceIsLeftOutAndABadPlanRefused) {
  const SourcePtr huge = take_rows(gaussian_sampler(1, 0), {0, Index{1} << 40});
  const SourcePtr small = take_rows(huge, {0, 2});
  Result result{.potential = Vector::Zero(2)};
  write_result(path_, {.source = huge, .target = small}, result);
  EXPECT_EQ(read_result(path_).problem.source, nullptr);

  result.plan = {IndexVector::Zero(1), IndexVector::Constant(1, 2), Vector::Ones(1)};
  write_result(path_, {.source = small, .target = small}, result);
  EXPECT_THROW(read_result(path_), InputError);
}

}  // namespace
}  // namespace stot
