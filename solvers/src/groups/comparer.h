#pragma once

#include <atomic>

#include "exact/pricer.h"
#include "stot/core/memory.h"
#include "stot/solvers/groups.h"

namespace stot {

/// Measures the distance between a group of one list and a group of another. Many threads may ask at once.
class Comparer {
 public:
  /// `expected_pairs` decides whether the costs between all points are worth storing.
  Comparer(const Groups& first, const Groups& second, const DistanceOptions& options, double expected_pairs,
           MemoryBudget& budget);

  /// Infinite if it is found to exceed `limit` before it is known.
  double distance(Index i, Index j, double limit = exact::kInfinity);
  /// A quick lower bound on distance(i, j), from the groups' means.
  double bound(Index i, Index j) const;

  /// Fills in all but the distances and the index.
  void report(GroupDistances& found) const;

 private:
  Distance by_general_route(const Group& from, const Group& to) const;
  double by_simplex(const Group& from, const Group& to, double limit);
  Matrix costs_between(const exact::Lines& lines) const;
  double rooted(double power) const;
  void note(StopReason reason);

  const Groups& first_;
  const Groups& second_;
  DistanceOptions options_;
  bool is_exact_;
  Cost cost_;
  double p_ = 1;
  Matrix table_;                 ///< Empty unless all costs are stored.
  exact::BySide<Matrix> means_;  ///< Empty unless they give a bound.
  std::atomic<Index> solved_ = 0;
  std::atomic<StopReason> stop_reason_ = StopReason::converged;
};

}  // namespace stot
