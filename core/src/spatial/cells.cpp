#include "stot/core/cells.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "spatial/box.h"

namespace stot {
namespace {

struct OpenCell {
  double diagonal;
  RowRange rows;
  Index axis;
  double middle;

  bool operator<(const OpenCell& other) const {
    return diagonal != other.diagonal ? diagonal < other.diagonal : rows.first < other.rows.first;
  }
};

}  // namespace

Cells split_into_cells(const Matrix& points, Index most_cells, double least_diagonal) {
  Cells cells;
  cells.order.resize(points.rows());
  std::iota(cells.order.begin(), cells.order.end(), 0);
  std::priority_queue<OpenCell> open;
  const auto add = [&](RowRange rows) {
    const spatial::Box box(points, std::span(cells.order).subspan(rows.first, rows.count));
    const Index axis = box.longest_axis();
    // Between neighbouring doubles the centre may round up to the far side, and leave that half empty.
    open.push({box.sides().norm(), rows, axis,
               std::min(box.centre()[axis], std::nextafter(box.highest[axis], box.lowest[axis]))});
  };
  add({0, points.rows()});
  while (std::ssize(open) < most_cells && open.top().diagonal > least_diagonal) {
    const OpenCell cell = open.top();
    open.pop();
    const auto first = cells.order.begin() + cell.rows.first;
    const Index below = std::partition(first, first + cell.rows.count,
                                       [&](Index row) { return points(row, cell.axis) <= cell.middle; }) -
                        first;
    add({cell.rows.first, below});
    add({cell.rows.first + below, cell.rows.count - below});
  }
  cells.widest = open.top().diagonal;
  for (; !open.empty(); open.pop()) cells.ranges.push_back(open.top().rows);
  std::sort(cells.ranges.begin(), cells.ranges.end(),
            [](RowRange a, RowRange b) { return a.first < b.first; });
  return cells;
}

Measure merge_cells(const Measure& cloud, const Cells& cells) {
  Measure merged{Matrix::Zero(std::ssize(cells.ranges), cloud.dimension()),
                 Vector::Zero(std::ssize(cells.ranges))};
  Index filled = 0;
  for (const RowRange& range : cells.ranges) {
    for (const Index row : std::span(cells.order).subspan(range.first, range.count)) {
      if (cloud.weights[row] == 0) continue;
      merged.weights[filled] += cloud.weights[row];
      merged.points.row(filled) +=
          cloud.weights[row] / merged.weights[filled] * (cloud.points.row(row) - merged.points.row(filled));
    }
    filled += merged.weights[filled] > 0 ? 1 : 0;
  }
  return {merged.points.topRows(filled), merged.weights.head(filled)};
}

}  // namespace stot
