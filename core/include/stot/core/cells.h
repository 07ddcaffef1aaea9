#pragma once

#include <vector>

#include "stot/core/measure.h"

namespace stot {

/// Up to this dimension, boxes around points are tight enough to skip pairs and to merge neighbours.
constexpr Index kMostSpatialDimension = 8;

/// A cloud cut into boxes.
struct Cells {
  std::vector<Index> order;      ///< The rows, so that neighbours in space are mostly neighbours here.
  std::vector<RowRange> ranges;  ///< Of `order`, one per cell.
  double widest = 0;             ///< The longest diagonal of a cell.
};

/// Halves the widest cell until there are `most_cells`, or none has a diagonal above `least_diagonal`.
Cells split_into_cells(const Matrix& points, Index most_cells, double least_diagonal = 0);

/// One point per cell that has weight: its centre of mass.
Measure merge_cells(const Measure& cloud, const Cells& cells);

}  // namespace stot
