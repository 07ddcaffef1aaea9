#include <fmt/format.h>

#include "input_files.h"
#include "stot/core/random.h"

namespace stot {
namespace {

using Selecting = InputFiles;

constexpr const char* kAnimals =
    "x,kind,y,mass\n0,fox,1,1\n2,owl,3,2\n4,fox,,3\n6,\"red, fox\",7,4\n8,owl,9,5\n";

TEST_F(Selecting, RowsAreSlicedAsInPython) {
  const Matrix all = counting(10, 2);
  write_dataset("x.h5", "points", all);
  EXPECT_TRUE(same_matrix(read_all("x.h5", {.rows = "2:5"}), all.middleRows(2, 3)));
  EXPECT_TRUE(same_matrix(read_all("x.h5", {.rows = "-3:"}), all.bottomRows(3)));
  EXPECT_TRUE(same_matrix(read_all("x.h5", {.rows = ":1e3"}), all));
  EXPECT_TRUE(same_matrix(read_all("x.h5", {.rows = "1:9:4"}), Matrix{{2, 3}, {10, 11}}));
  EXPECT_EQ(open_source("x.h5", {.rows = "1:9:4"})->describe_row(1), "row 5 (counting from 0)");
  EXPECT_THAT(read_refusal("x.h5", {.rows = "10:"}), HasSubstr("none of its 10 rows"));
  EXPECT_THAT(read_refusal("x.h5", {.rows = "5"}), HasSubstr("expected I:J"));
}

TEST_F(Selecting, AnArraysColumnsGoByNumber) {
  write_dataset("x.h5", "points", counting(2, 5));
  EXPECT_TRUE(same_matrix(read_all("x.h5", {.columns = {"4", "0:2"}}), Matrix{{4, 0, 1}, {9, 5, 6}}));
  EXPECT_THAT(read_refusal("x.h5", {.columns = {"5"}}), HasSubstr("no column \"5\""));
}

TEST_F(Selecting, WhereAgreesWithAPlainFilter) {
  constexpr Index kRows = 70001;
  Random random(3);
  Matrix classes(kRows, 1);
  for (Index row = 0; row < kRows; ++row)
    classes(row) = row / 5000 % 3 == 0 ? 9 : static_cast<double>(random.below(4));
  write_dataset("x.h5", "points", counting(kRows, 1));
  write_dataset("x.h5", "class", classes);
  std::vector<double> expected;
  for (Index row = 5; row < kRows; row += 2) {
    if (classes(row) != 9 && classes(row) != 1) expected.push_back(static_cast<double>(row));
  }
  const SourcePtr source = open_source("x.h5", {.rows = "5::2", .where = {"class!=9", "class != 1"}});
  ASSERT_EQ(source->info().rows, std::ssize(expected));
  for (Index first = 0; first < std::ssize(expected); first += 777) {
    const Index count = std::min<Index>(1500, std::ssize(expected) - first);
    ASSERT_TRUE(same_matrix(read_rows(*source, {first, count}),
                            Eigen::Map<const Matrix>(&expected[first], count, 1)));
  }
}

TEST_F(Selecting, WeightsAndLabelsFollowTheRows) {
  const Selectors owls{.where = {"kind=OWL"}, .weights = "mass", .labels = "t.csv:kind"};
  EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", kAnimals), owls), Matrix{{2, 3}, {8, 9}}));
  EXPECT_THAT(read_all_weights("t.csv", owls), ElementsAre(2, 5));
  EXPECT_THAT(label_texts("t.csv", {.where = {"kind!=fox"}, .labels = "kind"}),
              ElementsAre("owl", "red, fox", "owl"));
  EXPECT_THAT(read_refusal("t.csv", {.where = {"kind=fox"}}), HasSubstr("line 4"));
  EXPECT_THAT(read_refusal("t.csv", {.where = {"kind=cat"}}), HasSubstr("it holds fox, owl"));
  EXPECT_THAT(read_refusal("t.csv", {.where = {"mass=7"}}), HasSubstr("leaves no rows"));
  EXPECT_THAT(read_refusal("t.csv", {.weights = "kind"}), HasSubstr("not numbers"));
}

TEST_F(Selecting, WeightsAndLabelsComeFromAnyFile) {
  write_dataset("x.h5", "points", counting(3, 2));
  write_dataset("x.h5", "weights", Matrix{{4, 5, 6}});
  write_dataset("x.h5", "labels", Matrix{{10}, {0.1}, {9}});
  EXPECT_THAT(read_all_weights("x.h5"), ElementsAre(4, 5, 6));
  EXPECT_THAT(read_all_weights("x.h5", {.weights = write_bytes("w.csv", "7,8,9\n")}), ElementsAre(7, 8, 9));
  EXPECT_EQ(read_vector("x.h5:weights"), (Vector{{4, 5, 6}}));
  EXPECT_THAT(read_labels("x.h5", {}).names, ElementsAre("0.1", "9", "10"));
  EXPECT_THAT(label_texts("x.h5", {.where = {"labels=0.1"}}), ElementsAre("0.1"));
  EXPECT_THAT(label_texts("x.h5", {.labels = write_bytes("l.txt", "b\na\nb\n")}), ElementsAre("b", "a", "b"));
  EXPECT_THAT(label_texts("x.h5", {.labels = write_bytes("l.txt", "kind\nb\na\nb\n") + ":kind"}),
              ElementsAre("b", "a", "b"));
  EXPECT_THAT(read_refusal("x.h5", {.weights = write_bytes("w.csv", "1\n2\n")}),
              HasSubstr("2 weights for the 3 points"));
  EXPECT_THAT(read_refusal("x.h5", {.weights = "gone.h5:w"}), HasSubstr("gone.h5:w: no such file"));
  EXPECT_THAT(input_files("x.h5", {.weights = "w.csv", .labels = "l.txt:kind"}),
              ElementsAre("l.txt", "w.csv", "x.h5"));
}

TEST_F(Selecting, AGridOfMassesIsAWeightedMeasure) {
  const Selectors grid{.grid = true};
  EXPECT_TRUE(same_matrix(read_all(write_bytes("g.csv", "5,0,7\n1,2,9\n"), grid),
                          Matrix{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}}));
  EXPECT_THAT(read_all_weights("g.csv", grid), ElementsAre(5, 0, 7, 1, 2, 9));
  write_dataset("g.h5", "volume", counting(12, 1), {.shape = {2, 3, 2}});
  EXPECT_TRUE(same_matrix(read_all("g.h5", {.rows = "9:10", .grid = true}), Matrix{{1, 1, 1}}));
  EXPECT_THAT(read_all_weights("g.h5", {.rows = "5:8", .grid = true}), ElementsAre(5, 6, 7));
}

TEST_F(Selecting, ShardsAreJoinedInTheOrderOfTheirNumbers) {
  constexpr Index kShards = 80;  // More than stay open.
  const Matrix all = counting(2 * kShards, 2);
  for (Index shard = 0; shard < kShards; ++shard) {
    write_dataset(fmt::format("part{}.h5", shard), "points", all.middleRows(2 * shard, 2));
    write_dataset(fmt::format("part{}.h5", shard), "weights", all.middleRows(2 * shard, 2).col(0));
  }
  EXPECT_TRUE(same_matrix(read_all("part*.h5"), all));
  EXPECT_THAT(read_all_weights("part*.h5:points", {.rows = "21:24"}), ElementsAre(42, 44, 46));
  EXPECT_EQ(open_source("part?.h5")->describe_row(5), "row 1 (counting from 0) of part2.h5:points");
  EXPECT_THAT(read_refusal("part{1,99}.h5"), HasSubstr("part99.h5"));
  EXPECT_THAT(read_refusal("part{70..80}.h5:points"), HasSubstr("part80.h5"));
  EXPECT_TRUE(same_matrix(read_all("part{8..11}.h5"), all.middleRows(16, 8)));
}

TEST_F(Selecting, ShardsMustAgree) {
  write_bytes("a1.csv", "x,y,kind\n0,1,fox\n");
  write_bytes("a2.csv", "kind;Y;X\nowl;3;2\nfox;5;4\n");
  EXPECT_THAT(read_refusal("a?.csv"), HasSubstr("a2.csv has the columns Y, X"));
  EXPECT_TRUE(same_matrix(read_all("a?.csv", {.columns = {"x", "y"}, .where = {"kind=fox"}}),
                          Matrix{{0, 1}, {4, 5}}));
  write_dataset("b1.h5", "points", counting(1, 2));
  write_dataset("b2.h5", "points", counting(1, 3));
  EXPECT_THAT(read_refusal("b?.h5"), HasSubstr("b2.h5:points has 3 columns"));
  write_dataset("b2.h5", "weights", counting(1, 1));
  EXPECT_THAT(read_refusal("b?.h5"), HasSubstr("only one of b1.h5 and b2.h5 has weights"));
  EXPECT_THAT(read_refusal("c*.h5:X"), HasSubstr("c*.h5: no file matches"));
}

TEST_F(Selecting, ABareFileMeansItsOnlyPlausibleDataset) {
  write_dataset("12:30 [a].h5", "ids", counting(3, 1), {.shape = {3}});
  write_dataset("12:30 [a].h5", "a:b", counting(3, 2));
  EXPECT_EQ(open_source("12:30 [a].h5")->info().name, "12:30 [a].h5:a:b");
  write_dataset("12:30 [a].h5", "other", counting(4, 2));
  EXPECT_THAT(read_refusal("12:30 [a].h5"), HasSubstr("the candidates are a:b, other"));
  EXPECT_TRUE(same_matrix(read_all("12:30 [a].h5:a:b"), counting(3, 2)));
  EXPECT_THAT(read_refusal("12:30 [a].h5:X"), HasSubstr("has no dataset \"X\"; it has a:b, ids, other"));
  EXPECT_THAT(read_refusal("gone.h5:X"), HasSubstr("gone.h5: no such file"));
}

}  // namespace
}  // namespace stot
