#include "stot/experiments/progress.h"

#include <gmock/gmock.h>

namespace stot {
namespace {

std::string line_after(SolveProgress& line, std::string_view method, double seconds, double error) {
  return line.describe({.point = {.passes = seconds, .seconds = seconds, .marginal_error = error},
                        .method = method,
                        .tolerance = 0x1p-10});
}

TEST(SolveProgress, ExtrapolatesAnErrorThatHalvesEverySecond) {
  SolveProgress line({});
  EXPECT_THAT(line_after(line, "newton", 1, 0.5), ::testing::Not(::testing::HasSubstr("left")));
  EXPECT_THAT(line_after(line, "newton", 2.5, std::exp2(-2.5)), ::testing::EndsWith("about 8 s left"));
}

TEST(SolveProgress, AnErrorOfZeroOrNoneGivesNoEstimate) {
  for (const double error : {0.0, double(NAN), double(INFINITY)}) {
    SolveProgress line({});
    line_after(line, "emd", 1, 0.5);
    EXPECT_THAT(line_after(line, "emd", 2, error), ::testing::StartsWith("emd [----------------] pass 2.0"));
  }
}

TEST(SolveProgress, ABudgetLimitsTheTimeLeft) {
  SolveProgress line({.max_passes = 200});
  EXPECT_THAT(line_after(line, "sag", 50, 0.5), ::testing::EndsWith("about 2 min 30 s left"));
}

}  // namespace
}  // namespace stot
