#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stot/core/types.h"

namespace stot {

/// The cost of moving a point onto another.
class Cost {
 public:
  using PointsView = Eigen::Map<const Matrix>;
  /// Fills costs(i, j) for row i of x and row j of y. Several threads call it at once.
  using TileFunction =
      std::function<void(const PointsView& x, const PointsView& y, Eigen::Ref<Matrix> costs)>;

  enum class Kind { built_in, matrix, custom };

  /// The squared Euclidean distance.
  Cost();

  /// A built-in cost, such as "cosine" or "minkowski:3". An unknown name is an InputError.
  /// "minkowski:P" is the distance (sum |x_k - y_k|^P)^(1/P).
  static Cost parse(std::string_view name);
  static std::vector<std::string> built_in_names();
  /// The source's rows are the costs themselves, one column per target; the target has dimension 0.
  static Cost matrix();
  static Cost custom(std::string name, TileFunction tile);

  /// This built-in distance to the power p >= 1, for Wasserstein distances. Its name ends in "^p".
  Cost raised_to(double power) const;

  Kind kind() const { return kind_; }
  /// parse() reads it back if the cost is built in.
  const std::string& name() const { return name_; }
  bool is_symmetric() const { return kind_ == Kind::built_in; }
  bool is_squared_euclidean() const { return kind_ == Kind::built_in && name_ == Cost().name_; }
  bool is_non_negative() const;
  /// True if, in one dimension, the sorted coupling is optimal.
  bool is_convex_in_difference() const;

  /// Why a point has no cost to others, such as "zero vector under the cosine cost". Empty if it has.
  std::string_view objection(const double* point, Index dimension) const;

  /// The cost of one pair, in float64 and without cancellation. Not for a matrix.
  double operator()(const double* x, const double* y, Index dimension) const;

  /// No pair of points from the two boxes costs more. Infinite if the cost gives no such limit.
  double ceiling(const Vector& x_lowest, const Vector& x_highest, const Vector& y_lowest,
                 const Vector& y_highest) const;

  // For back ends.
  int formula() const { return formula_; }
  double parameter() const { return parameter_; }
  double power() const { return power_; }
  const TileFunction& tile() const { return tile_; }

 private:
  Kind kind_ = Kind::built_in;
  std::string name_;
  int formula_ = 0;
  double parameter_ = 0;
  double power_ = 1;
  TileFunction tile_;
};

}  // namespace stot
