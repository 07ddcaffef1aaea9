#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace stot {

/// Kernels sum this many coordinates apart. Equal terms, as in quantised data, all round the same way, so
/// the error of one long sum grows as its length.
constexpr int kSummedApart = 128;

/// What a built-in cost derives from, overriding what differs. With X and Y the embedded points,
///
///     cost = finish(add(... add(add(0, X_0, Y_0), X_1, Y_1) ...)).
///
/// add() adds one term, so partial sums may be added up.
struct Formula {
  double parameter = 0;

  /// If the range is not empty, the name takes a parameter, as in "minkowski:3".
  static constexpr double kLeastParameter = 0;
  static constexpr double kGreatestParameter = 0;
  /// Scaling both embedded points by s scales the cost by s^kDegree. 0 if there is no such rule.
  static constexpr int kDegree = 1;
  /// The cost depends on X - Y alone, and grows with each coordinate's distance.
  static constexpr bool kGrowsWithDistance = true;
  /// If kProduct is not 0, cost = kSquares (|X|^2 + |Y|^2) - kProduct <X, Y>: a matrix product.
  static constexpr double kSquares = 0;
  static constexpr double kProduct = 0;
  /// The embedding is no mere copy, and it ends on the unit sphere.
  static constexpr bool kOnSphere = false;

  static std::int64_t embedded_dimension(std::int64_t dimension) { return dimension; }
  static void embed(const double* point, std::int64_t dimension, double* embedded) {
    std::copy_n(point, dimension, embedded);
  }
  static std::string_view objection(const double* /*point*/, std::int64_t /*dimension*/) { return {}; }
};

template <class... Types>
struct FormulaList {
  static constexpr int kCount = sizeof...(Types);

  /// Calls `visitor` with the formula at `index`.
  template <class Visitor>
  static constexpr void visit(int index, double parameter, Visitor visitor) {
    int position = 0;
    ((position++ == index ? visitor(Types{{parameter}}) : void()), ...);
  }
};

}  // namespace stot
