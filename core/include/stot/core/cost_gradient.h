#pragma once

#include <memory>

#include "stot/core/cost.h"

namespace stot {

/// Mixtures of a built-in cost's gradients in its first point: for a row x with the shares p_j of the
/// targets y_j, which sum to one, sum_j p_j grad_x c(x, y_j). At a kink the gradient counts as zero.
class CostGradient {
 public:
  using View = Cost::PointsView;

  /// Throws an InputError unless the cost is built in.
  static void check(const Cost& cost);

  CostGradient(Cost cost, const Matrix& targets);
  ~CostGradient();

  /// True if the mixture depends only on the shares' average of features().
  bool is_affine() const;
  /// One row per target.
  const Matrix& features() const { return features_; }
  Matrix from_averages(const View& rows, const Matrix& averages) const;

  /// `shares` has one row for each row, or a single one for all.
  Matrix from_shares(const View& rows, const Matrix& shares);
  /// For the shares `mass`[k] of the pairs (`row`[k], `target`[k]), whatever their sums.
  Matrix from_pairs(const View& rows, const IndexVector& row, const IndexVector& target,
                    const Vector& mass) const;

 private:
  struct Panels;

  Matrix pull_back(const View& rows, Matrix embedded_gradients) const;

  Cost cost_;
  Matrix features_;
  std::unique_ptr<Panels> panels_;
};

}  // namespace stot
