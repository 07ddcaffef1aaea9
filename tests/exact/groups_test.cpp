#include "stot/solvers/groups.h"

#include <gmock/gmock.h>

#include "exact/oracle.h"
#include "stot/core/error.h"

namespace stot::exact_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Groups scattered_groups(Random& random, Index count, Index dimension) {
  Matrix points = normal_points(random, 12 * count, dimension);
  std::vector<std::string> labels;
  for (Index row = 0; row < points.rows(); ++row) {
    const Index group = row < count ? row : random.below(count);
    labels.push_back(std::to_string(group));
    points(row, 0) += static_cast<double>(group % 7);
  }
  return groups_by_label(make_source(points, log_normal(random, points.rows(), 1)), labels);
}

TEST(Groups, HistogramDistancesMatchLemon) {
  Random random(1);
  const auto bins = std::make_shared<const Matrix>(whole_numbers(random, 25, 2, 0, 9));
  Matrix masses(8, 25);
  for (Index i = 0; i < masses.rows(); ++i) masses.row(i) = counts(random, 25, 1 + i);
  masses.row(7) = 3 * masses.row(2);
  const Groups groups = groups_from_histograms(make_source(masses), bins);
  for (const auto& [cost, p] : {std::pair{"cityblock", 1.0}, {"sqeuclidean", 2.0}, {"dot", 1.0}}) {
    const Matrix costs = Instance{.x = *bins, .y = *bins, .cost = Cost::parse(cost)}.costs();
    const Matrix found = distance_matrix(groups, nullptr, {.p = p, .cost = Cost::parse(cost)}).distances;
    for (Index i = 0; i < masses.rows(); ++i) {
      for (Index j = 0; j < masses.rows(); ++j) {
        EXPECT_NEAR(found(i, j), std::pow(lemon_value(costs, masses.row(i), masses.row(j)), 1 / p), 1e-10)
            << cost;
      }
    }
  }
}

TEST(Groups, EachEntryIsTheDistanceOfItsPair) {
  for (const Index dimension : {1, 3}) {
    Random random(2);
    const Groups first = scattered_groups(random, 4, dimension);
    const Groups second = scattered_groups(random, 4, dimension);
    const auto cloud = [](const Groups& groups, Index k) {
      return make_source((*groups.points)(groups.members[k].rows, Eigen::all), groups.members[k].weights);
    };
    for (DistanceOptions options :
         {DistanceOptions{.p = 1.5}, {.kind = "mmd"}, {.kind = "sliced", .projections = 5}}) {
      const GroupDistances found = distance_matrix(first, &second, options);
      EXPECT_EQ(paired_distances(first, second, options).distances.col(0).eval(),
                found.distances.diagonal().eval());
      options.bandwidth = found.bandwidth;
      for (Index k = 0; k < 16; ++k) {
        EXPECT_NEAR(found.distances(k / 4, k % 4),
                    distance(cloud(first, k / 4), cloud(second, k % 4), options).value, 1e-10);
      }
    }
  }
}

TEST(Groups, NearestAreThoseOfTheWholeMatrixWithMostPairsUnsolved) {
  Random random(3);
  const Groups groups = scattered_groups(random, 60, 3);
  for (const double p : {1, 2}) {
    const Matrix all = distance_matrix(groups, nullptr, {.p = p}).distances;
    const GroupDistances nearest = nearest_groups(groups, nullptr, 3, {.p = p});
    EXPECT_LT(nearest.solved, all.size() / 3);
    for (Index i = 0; i < all.rows(); ++i) {
      Vector sorted = all.row(i);
      std::sort(sorted.begin(), sorted.end());
      for (Index k = 0; k < 3; ++k) {
        EXPECT_NEAR(nearest.distances(i, k), sorted[k + 1], 1e-12);
        EXPECT_NEAR(nearest.distances(i, k), all(i, nearest.index(i, k)), 1e-12);
      }
    }
  }
}

TEST(Groups, DocumentsCountTheirKnownWords) {
  const SourcePtr vectors = make_source(Vector::LinSpaced(6, 0, 5));
  const std::vector<std::string> words{"the", "unused", "cat", "Paris", "paris", "u.s."};
  const Groups groups = groups_from_documents({{{"one", "The “Cat”, the\tcat; zzz Paris. u.s.\r"}}}, vectors,
                                              words, {"THE"})[0];
  EXPECT_THAT(groups.points->col(0).eval(), ElementsAre(2, 3, 5));
  EXPECT_THAT(groups.members[0].weights, ElementsAre(2, 1, 1));
  EXPECT_THAT(
      [&] {
        groups_from_documents({{{"two", "zzz yyy"}}}, vectors, words);
      },
      ThrowsMessage<InputError>(HasSubstr("two: no known word")));
}

TEST(Groups, RefusesImpossibleRequests) {
  Random random(4);
  const Groups groups = scattered_groups(random, 3, 2);
  const Groups wider = scattered_groups(random, 3, 4);
  const auto refused = [](const char* cause) { return ThrowsMessage<InputError>(HasSubstr(cause)); };
  EXPECT_THAT([&] { nearest_groups(groups, nullptr, 3); }, refused("among 2 others"));
  EXPECT_THAT([&] { distance_matrix(groups, &wider); }, refused("dimension 2"));
  EXPECT_THAT([&] { distance_matrix(groups, nullptr, {.p = 0.5}); }, refused("at least 1"));
  EXPECT_THAT([&] { groups_by_label(make_source(Matrix::Ones(3, 1)), {"a"}); }, refused("1 labels"));
  const auto bins = std::make_shared<const Matrix>(Matrix::Ones(2, 1));
  EXPECT_THAT([&] { groups_from_histograms(make_source(-Matrix::Ones(1, 2)), bins); },
              refused("a mass of -1"));
  EXPECT_THAT([&] { groups_from_histograms(make_source(Matrix::Zero(1, 2)), bins); }, refused("is empty"));
}

}  // namespace
}  // namespace stot::exact_test
