#include "stot/core/moments.h"

#include "costs/scalar.h"

namespace stot {

bool is_bilinear(const Cost& cost) {
  if (cost.kind() != Cost::Kind::built_in || cost.power() != 1) return false;
  bool bilinear = false;
  scalar::visit_formula(cost, [&]<class F>(const F&) { bilinear = F::kProduct > 0; });
  return bilinear;
}

Vector mean_costs_by_moments(const Cost& cost, const Cost::PointsView& rows, const Cost::PointsView& points,
                             const Vector& weights) {
  const Matrix x = scalar::embed_points(cost, rows);
  const Matrix y = scalar::embed_points(cost, points);
  // In two steps, which keeps it accurate far from the origin.
  Eigen::RowVectorXd mean = weights.transpose() * y;
  Eigen::RowVectorXd correction = Eigen::RowVectorXd::Zero(mean.size());
  for (Index j = 0; j < y.rows(); ++j) correction += weights[j] * (y.row(j) - mean);
  mean += correction;
  const double variance = (y.rowwise() - mean).rowwise().squaredNorm().dot(weights);
  Vector costs(x.rows());
  scalar::visit_formula(cost, [&]<class F>(const F& formula) {
    for (Index i = 0; i < x.rows(); ++i) {
      costs[i] = scalar::embedded_cost(formula, 1, x.row(i).data(), mean.data(), mean.size()) +
                 F::kSquares * variance;
    }
  });
  return costs;
}

}  // namespace stot
