#pragma once

#include <limits>
#include <span>

#include "stot/core/cells.h"

namespace stot::spatial {

/// The smallest box around some rows of a matrix of low dimension.
struct Box {
  using Corner = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostSpatialDimension, 1>;

  Corner lowest;
  Corner highest;

  Box(const Matrix& points, std::span<const Index> rows)
      : lowest(Corner::Constant(points.cols(), std::numeric_limits<double>::infinity())), highest(-lowest) {
    for (const Index row : rows) {
      for (Index k = 0; k < points.cols(); ++k) {
        lowest[k] = std::min(lowest[k], points(row, k));
        highest[k] = std::max(highest[k], points(row, k));
      }
    }
  }

  Corner centre() const { return lowest / 2 + highest / 2; }
  Corner sides() const { return highest - lowest; }
  Index longest_axis() const {
    Index axis = 0;
    sides().maxCoeff(&axis);
    return axis;
  }
};

}  // namespace stot::spatial
