#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace stot {

using Index = std::int64_t;
using Vector = Eigen::VectorXd;
/// Points are rows.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using FloatMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using IndexVector = Eigen::Matrix<Index, Eigen::Dynamic, 1>;
using IndexMatrix = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The rows first, ..., first + count - 1.
struct RowRange {
  Index first = 0;
  Index count = 0;
};

constexpr Index divide_up(Index numerator, Index denominator) {
  return (numerator + denominator - 1) / denominator;
}

constexpr Index round_up(Index value, Index multiple) { return divide_up(value, multiple) * multiple; }

}  // namespace stot
