#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "plot/figures.h"
#include "plot/layout.h"
#include "runner/datasets.h"
#include "training/network.h"

namespace stot {
namespace {

using testing::ElementsAre;

TEST(ExperimentTable, ReadsBackAnyTextAndNumber) {
  const std::string letters = "=+-@'\",\n\r\t a1.e";
  Random random(1);
  Table table;
  for (int i = 0; i < 300; ++i) {
    std::string text;
    for (Index k = random.below(6); k > 0; --k) text += letters[random.below(std::ssize(letters))];
    table.emplace_back().set("text", text).set("number", std::exp(200 * random.normal())).set("none", {});
  }
  const std::filesystem::path path = std::filesystem::path(testing::TempDir()) / "stot_experiment_table.csv";
  write_table(path, table);
  const Table back = read_table(path);
  remove(path);
  ASSERT_EQ(back.size(), table.size());
  for (std::size_t i = 0; i < table.size(); ++i) EXPECT_EQ(back[i].cells(), table[i].cells());
}

TEST(ExperimentTable, MedianCountsRunsThatNeverArrived) {
  const double never = std::numeric_limits<double>::infinity();
  EXPECT_EQ(quantile({4, 1, 2, 3}, 0.5), 2.5);
  EXPECT_EQ(quantile({never, 1, 2}, 0.5), 2);
  EXPECT_EQ(quantile({never, 1}, 0.5), never);
}

TEST(ExperimentData, LabMatchesTheStandardValues) {
  Matrix colours{{1, 1, 1}, {0, 0, 0}, {1, 0, 0}, {0, 0, 1}};
  convert_to_lab(colours);
  const Matrix expected{{100, 0, 0}, {0, 0, 0}, {53.24, 80.09, 67.20}, {32.30, 79.19, -107.86}};
  EXPECT_LT((colours - expected).cwiseAbs().maxCoeff(), 0.01);
}

TEST(ExperimentData, HistogramKeepsOccupiedBinsAndTheirMass) {
  const Measure bins = histogram({Matrix{{0.1, 5}, {-0.1, 5}, {0.9, 9}}, Vector{{0.5, 0.3, 0.2}}}, {1, 10});
  EXPECT_EQ(bins.points, (Matrix{{-0.5, 5}, {0.5, 5}}));
  EXPECT_THAT(bins.weights, ElementsAre(0.3, testing::DoubleEq(0.7)));
}

TEST(ExperimentData, TypicalRowsFollowTheWeights) {
  const Matrix rows = typical_rows(make_source(Matrix{{1}, {2}, {3}}, Vector{{3, 0, 1}}), 4, {});
  EXPECT_EQ(rows, (Matrix{{1}, {1}, {1}, {3}}));
}

TEST(ExperimentNetwork, GradientAgreesWithFiniteDifferences) {
  Random random(2);
  Network network({3, 5, 2}, true, random);
  const Matrix input{{0.3, -1, 0.5}, {1, 0.2, -0.4}};
  const Matrix slope{{1, -2}, {0.5, 3}};
  network.forward(input);
  const Matrix gradient = network.backward(slope);
  for (Index k = 0; k < input.size(); ++k) {
    const auto loss = [&](double shift) {
      Matrix moved = input;
      moved.data()[k] += shift;
      return network.forward(moved).cwiseProduct(slope).sum();
    };
    EXPECT_NEAR(gradient.data()[k], (loss(1e-5) - loss(-1e-5)) / 2e-5, 1e-8);
  }
}

TEST(ExperimentText, NumbersAreShort) {
  Words texts;
  for (const double number : {0.012345, 1234.5, 1e6, 2.5e-7, 999.9, 0.0}) texts.push_back(short_text(number));
  EXPECT_THAT(texts, ElementsAre("0.0123", "1234", "1e6", "2.5e-7", "1000", "0"));
}

bool boxes_overlap(const Box& a, const Box& b) {
  return a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height &&
         b.top < a.top + a.height;
}

TEST(ExperimentLayout, NothingIsClippedOrOverlaps) {
  Random random(3);
  const auto text = [&] {
    std::string words;
    for (Index k = 1 + random.below(150); k > 0; --k) words += "iW ma"[random.below(5)];
    return words;
  };
  for (int trial = 0; trial < 50; ++trial) {
    Chart chart{.title = text(), .x = {text()}, .y = {text()}};
    for (Index k = random.below(7); k >= 0; --k) chart.panels.push_back({text()});
    for (Index k = random.below(12); k > 0; --k) chart.legend.push_back(text());
    const Layout layout = lay_out(chart);
    std::vector<Box> boxes = {layout.title.box};
    for (const Paragraph& entry : layout.legend) boxes.push_back(entry.box);
    for (const PanelLayout& panel : layout.panels)
      boxes.insert(boxes.end(), {panel.box, panel.title.box, panel.x_label.box});
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const Box& box = boxes[i];
      ASSERT_TRUE(box.left >= 0 && box.top >= 0 && box.left + box.width <= layout.width &&
                  box.top + box.height <= layout.height);
      for (std::size_t j = 0; j < i; ++j)
        ASSERT_FALSE(boxes_overlap(box, boxes[j])) << trial << ": " << i << ", " << j;
    }
  }
}

}  // namespace
}  // namespace stot
