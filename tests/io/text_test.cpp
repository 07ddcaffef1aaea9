#include <fmt/format.h>

#include "input_files.h"
#include "stot/io/inspect.h"
#include "text/pickle.h"

namespace stot {
namespace {

using TextTables = InputFiles;

TEST_F(TextTables, EveryWayOfSavingGivesTheSameRows) {
  const Matrix clean{{1.5, -2}, {30, 0.004}, {5, 6.25}};
  const char* const with_header[] = {
      "x,y\n1.5,-2\n30,0.004\n5,6.25\n",
      "x,y\r\n1.5,-2\r\n30,4e-3\r\n+5,6.25",
      "x,y\r1.5,-2\r30,.004\r5.,6.25\r",
      "\xef\xbb\xbfX;Y\n1.5;-2\n30;0.004\n5;6.25\n",
      "x;y\n1,5;-2\n30;0,004\n5;6,25\n",
      "x,y\n\"1,5\",-2\n30,\"0,004\"\n5,\"6,25\"\n",
      "x\ty\n1.5\t-2\n30\t0.004\n5\t6.25\n",
      "x|y\n1.5|-2\n30|0.004\n5|6.25\n",
      "  x    y\n  1.5 -2\n 30    0.004\n  5    6.25\n",
      "\"x\",\"y\"\n\"1.5\",\"-2\"\n\"30\",\"0.004\"\n\"5\",\"6.25\"\n",
      "x , y\n1.5 , \u22122\n30 , 0.004\n5 , 6.25\n",
      "\nx,y\n\n1.5,-2\n,\n30,0.004\n \n5,6.25\n\n",
      "Survey of 2024, final\n\nx;y\n1.5;-2\n30;0.004\n5;6.25\n",
      "Survey,\nx,y\n1.5,-2\n30,0.004\n5,6.25\n",
      "sep=;\nx;y\n1.5;-2\n30;0.004\n5;6.25\n",
      "x,y,\n1.5,-2,\n30,0.004,\n5,6.25,\n",
      "# made by numpy\n# x y\n1.5 -2\n# a remark\n30 0.004\n5 6.25\n",
      ",x,y\n0,1.5,-2\n1,30,0.004\n2,5,6.25\n",
      "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 30 0.004\n\"3\" 5 6.25\n",
      "x,note,y\n1.5,\"one, \"\"two\"\"\nthree\",-2\n30,cell_7,0.004\n5,,6.25\n",
  };
  for (const char* text : with_header) {
    SCOPED_TRACE(text);
    EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", text)), clean));
    EXPECT_TRUE(same_matrix(read_all("t.csv", {.columns = {"y", "x"}}), clean.rowwise().reverse()));
  }
  for (const char* text :
       {"1.5,-2\n30,0.004\n5,6.25\n", "A title\n1.5\t-2\n30\t0.004\n5\t6.25\n",
        ",0,1\n0,1.5,-2\n1,30,0.004\n2,5,6.25\n", "0,1\n1.5,-2.0\n30.0,0.004\n5.0,6.25\n"}) {
    EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", text)), clean)) << text;
  }
  EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", "0,1,2,3\n4,5,6,7\n")), counting(2, 4)));
  EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", "mass\n0\n1\n2\n")), counting(3, 1)));
}

TEST_F(TextTables, WhatCouldBeMisreadIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"x;y\n1,234;5\n2,500;6\n", "line 2: \"1,234\" is ambiguous"},
      {"x;y\n1.234;5\n987;6\n", "line 2: \"1.234\" is ambiguous"},
      {"x;y\n1.5;2\n3,5;4\n", "line 3, column \"x\": \"3,5\" is ambiguous"},
      {"x\n1,5\n2,25\n", "may be a decimal mark"},
      {"1,05\n2,25\n", "may be a decimal mark"},
      {"x,y\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 names, but line 2 has 4 values"},
      {"1,2\n3,4,5\n6,7,8\n", "line 1 has 2 values"},
      {"x,y,z\n1,2,3\n4,5,6\n7,8", "line 4 has 2 values"},
      {"x,y\n1,oops\n3,4\n5,6\n", "line 2 is ambiguous"},
      {"x,y\n1,2\nx,y\n3,4\n", "line 3, column \"x\": \"x\" is not a number"},
      {"x,y\n1,2\n3,4\nTotal,6\n", "line 4"},
      {"x,y\n1,12%\n3,40%\n", "\"12%\" is not a number"},
      {"1 000;2 000\n3;4\n5;6\n", "line 1"},
      {"x,y\n1,2\n\n3,\n", "line 4 holds an empty or NA cell"},
      {"x,y\nNA,NA\n3,4\n", "line 2 holds an empty or NA cell"},
      {"x,y\n1,2\n#N/A,4\n", "line 3 holds an empty or NA cell"},
      {"x,y\n1,2\n\"3,4\n5,6\n", "line 3 opens a quote"},
      {"0,1,2,3\n7,1,9,4\n2,2,8,1\n", "a header that numbers the columns"},
      {"x,y\n", "it has no rows"},
      {"\xff\xfex", "UTF-16"},
      {"\n\n", "empty"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(read_refusal(write_bytes("t.csv", text)), AllOf(HasSubstr("t.csv"), HasSubstr(cause)))
        << text;
  }
  EXPECT_THAT(read_refusal(write_bytes("t.csv", "x,x\n1,2\n"), {.columns = {"x"}}), HasSubstr("ambiguous"));
}

TEST_F(TextTables, SlowLongTablesPassThroughTheScratchFile) {
  constexpr Index kRows = 200000;
  std::string text = "a,note,b\n";
  for (Index row = 0; row < kRows; ++row) text += fmt::format("{},\"p\nq\",{}\n", 2 * row, 2 * row + 1);
  EXPECT_TRUE(same_matrix(read_all(write_bytes("t.csv", text)), counting(kRows, 2)));
  EXPECT_TRUE(same_matrix(read_all("t.csv", {.transpose = true}), counting(kRows, 2).transpose()));
  EXPECT_THAT(read_refusal(write_bytes("t.csv", text + "1,word,?!\n")), HasSubstr("line 400002"));
  EXPECT_THAT(read_refusal(write_bytes("t.csv", text + "1,2,3\n")), HasSubstr("it holds words"));
}

TEST_F(TextTables, SlowAnEndlessLineIsRefused) {
  EXPECT_THAT(read_refusal(write_bytes("t.csv", std::string(65 << 20, '1'))),
              HasSubstr("longer than 64 MiB"));
}

TEST_F(TextTables, WordVectorsKeepTheirWords) {
  const std::string rows = "the 0 1\n\" 2 3\n. . . 4 5\n# 6 7\n1990 8 9\nof 10 11\nand 12 13 \n";
  for (const std::string& text : {rows, "7 2\n" + rows}) {
    EXPECT_TRUE(same_matrix(read_all(write_bytes("w.txt", text)), counting(7, 2)));
    EXPECT_THAT(label_texts("w.txt", {.rows = ":5"}), ElementsAre("the", "\"", ". . .", "#", "1990"));
    EXPECT_TRUE(same_matrix(read_all("w.txt", {.columns = {"1"}, .where = {"word=of"}}), Matrix{{11}}));
  }
  EXPECT_THAT(read_refusal(write_bytes("w.txt", "9 2\n" + rows)), HasSubstr("announces 9 rows"));
  EXPECT_THAT(read_refusal(write_bytes("w.txt", rows + "too 1 2 3\n")), HasSubstr("line 8"));
}

TEST_F(TextTables, NumbersInNamesBetweenTabsAreNoColumn) {
  for (const std::string header : {"name\tx\ty\n", ""}) {
    write_bytes("t.tsv", header + "Sample 7\t0\t1\nSample 8\t2\t3\n");
    EXPECT_THAT(inspect("t.tsv").problem, HasSubstr("\"Sample 7\" is not a number"));
    EXPECT_TRUE(same_matrix(read_all("t.tsv", {.columns = {"1", "2"}}), counting(2, 2)));
  }
  EXPECT_TRUE(same_matrix(read_all(write_bytes("v.txt", "cat\t0 1\ndog\t2 3\n")), counting(2, 2)));
}

TEST_F(TextTables, ARowOfTotalsIsNoSample) {
  write_bytes("t.csv", "name,x,y\na,0,1\nb,2,3\nTotal,2,4\n,,\n");
  EXPECT_THAT(read_refusal("t.csv"), HasSubstr("--rows 0:-1"));
  EXPECT_TRUE(same_matrix(read_all("t.csv", {.rows = "0:-1"}), counting(2, 2)));
  write_bytes("t.csv", "word,x,y\na,0,1\nb,2,3\ntotal,4,5\n");
  EXPECT_TRUE(same_matrix(read_all("t.csv"), counting(3, 2)));
}

TEST_F(TextTables, InspectGivesArgumentsThatWork) {
  const Inspection found = inspect(write_bytes("t.csv", "day;x;y\n2024-01-05;0;1\n2024-01-06;2;3\n"));
  ASSERT_EQ(found.entries.size(), 1);
  EXPECT_THAT(found.entries[0].arguments, ElementsAre("t.csv", "--columns", "x,y"));
  EXPECT_EQ(found.entries[0].rows, 2);
  EXPECT_THAT(found.problem, HasSubstr("\"2024-01-05\" is not a number"));
  EXPECT_EQ(inspect("t.csv", {.columns = {"x", "y"}}).description.value().mean, (Vector{{1, 2}}));
}

TEST(PickledNames, AreReadWithoutRunningAnything) {
  using reading::pickled_names;
  EXPECT_THAT(pickled_names("(lp0\nVa b\np1\naV\xe9\\u20ac\np2\naI7\nag1\na."),
              ElementsAre("a b", "é€", "7", "a b"));
  EXPECT_THAT(pickled_names("(lp1\n(S'power'\np2\nS'active'\np3\ntp4\na."), ElementsAre("power/active"));
  EXPECT_THAT(pickled_names("cdatetime\ndate\n(I1\ntR."), ElementsAre());
  EXPECT_THAT(pickled_names("(lp0\nVa"), ElementsAre());
}

}  // namespace
}  // namespace stot
