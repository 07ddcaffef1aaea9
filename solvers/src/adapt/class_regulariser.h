#pragma once

#include "apply/sweeper.h"
#include "stot/solvers/adapt.h"

namespace stot {

/// Rows sorted into their classes. Each class is one batch.
class RowsByClass {
 public:
  RowsByClass(const Batch& rows, const IndexVector& labels, Index classes);

  Batch of_class(Index label) const;
  /// Each class's barycentres under its own potential, in the rows' first order.
  Matrix map(Sweeper& sweeper, const Matrix& class_potentials, double epsilon) const;

 private:
  std::vector<Index> order_;
  std::vector<Index> starts_;
  GatheredRows sorted_;
};

/// Adds eta epsilon H(class | target) to a solved problem: the entropy of the classes that a target draws
/// from. Below eta = 1 the sum is still convex, so it has one minimum. Updates the result, and fills in the
/// class potentials and the mapped source.
void regularise_by_class(Adaptation& adaptation, const Measure& source, Sweeper& sweeper,
                         const AdaptOptions& options, MemoryBudget& budget);

}  // namespace stot
