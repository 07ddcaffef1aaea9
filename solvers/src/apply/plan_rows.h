#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "apply/sweeper.h"
#include "stot/core/result.h"

namespace stot {

/// The plan that sends each row whole to its favourite target.
SparsePlan plan_of_favourites(const Measure& rows, Sweeper& sweeper);
/// The same entries with rows and columns exchanged, no longer sorted.
SparsePlan transposed(SparsePlan plan);

/// A sparse plan, looked up by the coordinates of the rows that it was solved on.
class PlanRows {
 public:
  struct Entry {
    Index destination;
    double share;  ///< Of the row's mass.
  };
  /// Largest share first.
  using Entries = std::span<const Entry>;

  PlanRows(const SparsePlan& plan, Matrix points);
  /// For a cost matrix that is no longer at hand: a row is known by its number, provided that the plan's
  /// entries are its cheapest under `potential`.
  PlanRows(const SparsePlan& plan, Index rows, Vector potential);

  /// Empty for a row that the plan does not know. Of equal rows, the one with the same number is preferred.
  Entries find(const double* point, Index number) const;

 private:
  void group(const SparsePlan& plan, Index rows);
  Entries entries_of(Index row) const;
  bool is_row(const double* point, Index row) const;

  Matrix points_;
  Vector potential_;
  std::vector<Entry> entries_;
  std::vector<Index> row_starts_;
  std::unordered_map<std::uint64_t, Index> rows_by_hash_;
};

}  // namespace stot
