#pragma once

#include "stot/core/types.h"

namespace stot {

/// A view of some rows with their weights: the unit of work of the pipeline and of the back ends.
struct Batch {
  const double* points = nullptr;   ///< size x dimension, row by row.
  const double* weights = nullptr;  ///< Scaled as the reader was asked to.
  const Index* rows = nullptr;      ///< Each row's number in its source. Null: first_row, first_row + 1, ...
  Index first_row = 0;
  Index size = 0;
  Index dimension = 0;

  Index row_number(Index i) const { return rows != nullptr ? rows[i] : first_row + i; }
  const double* point(Index i) const { return points + i * dimension; }
  Eigen::Map<const Matrix> point_matrix() const { return {points, size, dimension}; }
  Eigen::Map<const Vector> weight_vector() const { return {weights, size}; }

  Batch slice(RowRange part) const {
    return {.points = points != nullptr ? point(part.first) : nullptr,
            .weights = weights + part.first,
            .rows = rows != nullptr ? rows + part.first : nullptr,
            .first_row = first_row + part.first,
            .size = part.count,
            .dimension = dimension};
  }
};

/// A weighted cloud in memory. The weights sum to one; some may be zero.
struct Measure {
  Matrix points;
  Vector weights;

  Index size() const { return points.rows(); }
  Index dimension() const { return points.cols(); }
  Batch batch() const {
    return {.points = points.data(), .weights = weights.data(), .size = size(), .dimension = dimension()};
  }
};

}  // namespace stot
