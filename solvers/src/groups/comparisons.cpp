#include <fmt/format.h>

#include <algorithm>

#include "groups/comparer.h"
#include "stot/core/error.h"

namespace stot {
namespace {

/// Runs `fill` on a result of the given shape, with a comparer and under the options' threads.
template <class Fill>
GroupDistances compare_groups(const Groups& first, const Groups& second, Index columns, double expected_pairs,
                              const DistanceOptions& options, const Fill& fill) {
  GroupDistances found;
  with_threads(options.solver.runtime.threads, [&] {
    MemoryBudget budget(options.solver.runtime.memory);
    const Index points = (first.points ? first.points->size() : 0) +
                         (second.points && second.points != first.points ? second.points->size() : 0);
    budget.require((points + first.size() * columns) * Index{sizeof(double)}, "the points and the distances");
    Comparer comparer(first, second, options, expected_pairs, budget);
    found.distances.setZero(first.size(), columns);
    fill(comparer, found);
    comparer.report(found);
  });
  return found;
}

/// A distance and the group at it. Ordered as neighbours are.
using Neighbour = std::pair<double, Index>;

/// Tries the candidates in the order of their bounds, until no bound leaves room among the best.
std::vector<Neighbour> find_nearest(Comparer& comparer, Index query, std::vector<Neighbour> candidates,
                                    Index count) {
  // A wave is solved in parallel, which keeps all threads busy when there are few queries.
  constexpr Index kWave = 16;
  std::sort(candidates.begin(), candidates.end());
  std::vector<Neighbour> best;
  double limit = exact::kInfinity;
  for (Index first = 0; first < std::ssize(candidates) && candidates[first].first <= limit;) {
    const Index size = std::min(first == 0 ? count : kWave, std::ssize(candidates) - first);
    const Index kept = std::ssize(best);
    best.resize(kept + size);
    parallel_for(size, [&](Index k) {
      const auto [bound, group] = candidates[first + k];
      const double distance = bound <= limit ? comparer.distance(query, group, limit) : exact::kInfinity;
      best[kept + k] = {std::isnan(distance) ? exact::kInfinity : distance, group};
    });
    std::sort(best.begin(), best.end());
    best.resize(count);
    limit = best.back().first;
    first += size;
  }
  return best;
}

}  // namespace

GroupDistances distance_matrix(const Groups& first, const Groups* second, const DistanceOptions& options) {
  const Groups& others = second != nullptr ? *second : first;
  const bool symmetric = second == nullptr && (!options.cost || options.cost->is_non_negative());
  const Index pairs = first.size() * others.size();
  return compare_groups(first, others, others.size(), static_cast<double>(pairs) / (symmetric ? 2 : 1),
                        options, [&](Comparer& comparer, GroupDistances& found) {
                          parallel_for(pairs, [&](Index pair) {
                            const Index i = pair / others.size();
                            const Index j = pair % others.size();
                            if (symmetric && j <= i) return;
                            found.distances(i, j) = comparer.distance(i, j);
                            if (symmetric) found.distances(j, i) = found.distances(i, j);
                          });
                        });
}

GroupDistances paired_distances(const Groups& first, const Groups& second, const DistanceOptions& options) {
  if (first.size() != second.size()) {
    throw InputError(fmt::format("{} groups cannot be paired with {}", first.size(), second.size()));
  }
  return compare_groups(first, second, 1, static_cast<double>(first.size()), options,
                        [&](Comparer& comparer, GroupDistances& found) {
                          parallel_for(first.size(),
                                       [&](Index i) { found.distances(i, 0) = comparer.distance(i, i); });
                        });
}

GroupDistances nearest_groups(const Groups& first, const Groups* second, Index count,
                              const DistanceOptions& options) {
  const Groups& others = second != nullptr ? *second : first;
  const Index choices = others.size() - (second != nullptr ? 0 : 1);
  if (count < 1 || count > choices) {
    throw InputError(
        fmt::format("cannot find the {} nearest among {} others", count, std::max<Index>(choices, 0)));
  }
  const double expected_pairs = static_cast<double>(first.size() * std::max(count, choices / 4));
  return compare_groups(
      first, others, count, expected_pairs, options, [&](Comparer& comparer, GroupDistances& found) {
        found.index.resize(first.size(), count);
        parallel_for(first.size(), [&](Index i) {
          std::vector<Neighbour> candidates;
          for (Index j = 0; j < others.size(); ++j) {
            if (second != nullptr || j != i) candidates.emplace_back(comparer.bound(i, j), j);
          }
          const std::vector<Neighbour> best = find_nearest(comparer, i, std::move(candidates), count);
          for (Index k = 0; k < count; ++k) std::tie(found.distances(i, k), found.index(i, k)) = best[k];
        });
      });
}

}  // namespace stot
