#pragma once

#include <gmock/gmock.h>

#include "stot/core/error.h"
#include "stot/solvers/solve.h"
#include "support/clouds.h"

/// Oracles that hold the whole matrix.
namespace stot::testing {

inline SourcePtr source_of(const Measure& cloud) { return make_source(cloud.points, cloud.weights); }

inline Measure moved(Measure cloud, double scale, double shift) {
  cloud.points = scale * cloud.points.array() + shift;
  return cloud;
}

inline Matrix dense_costs(const Matrix& x, const Matrix& y, const Cost& cost = {}) {
  Matrix costs(x.rows(), y.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < y.rows(); ++j) costs(i, j) = cost(x.row(i).data(), y.row(j).data(), x.cols());
  }
  return costs;
}

/// Each row's shares of the targets under a potential.
inline Matrix dense_shares(const Matrix& costs, const Vector& weights, const Vector& potential,
                           double epsilon) {
  Matrix shares = costs;
  for (auto row : shares.rowwise()) {
    const Vector scores = (potential - row.transpose()) / epsilon;
    row = weights.cwiseProduct(Vector((scores.array() - scores.maxCoeff()).exp()));
    row /= row.sum();
  }
  return shares;
}

/// Sinkhorn's scaling, until nothing changes.
inline Matrix dense_plan(const Measure& x, const Measure& y, const Cost& cost, double epsilon,
                         Penalties penalties = {}) {
  const Matrix kernel = (-dense_costs(x.points, y.points, cost) / epsilon).array().exp();
  Vector u = x.weights;
  Vector v = y.weights;
  for (Vector last = 0 * v; ((v - last).array().abs() > 1e-13 * v.array()).any();) {
    last = v;
    u = x.weights.array() * (kernel * v).array().pow(-1 / (1 + epsilon / penalties.source));
    v = y.weights.array() * (kernel.transpose() * u).array().pow(-1 / (1 + epsilon / penalties.target));
  }
  return u.asDiagonal() * kernel * v.asDiagonal();
}

inline double dense_value(const Measure& x, const Measure& y, const Cost& cost, double epsilon,
                          Penalties penalties = {}) {
  const auto divergence = [](const Matrix& p, const Matrix& q) {
    return (p.array() * (p.array() / q.array()).log() - p.array() + q.array()).sum();
  };
  const Matrix plan = dense_plan(x, y, cost, epsilon, penalties);
  double value = plan.cwiseProduct(dense_costs(x.points, y.points, cost)).sum() +
                 epsilon * divergence(plan, x.weights * y.weights.transpose());
  if (std::isfinite(penalties.source))
    value += penalties.source * divergence(plan.rowwise().sum(), x.weights);
  if (std::isfinite(penalties.target))
    value += penalties.target * divergence(plan.colwise().sum().transpose(), y.weights);
  return value;
}

inline Matrix to_dense(const SparsePlan& plan, Index rows, Index columns) {
  Matrix dense = Matrix::Zero(rows, columns);
  for (Index k = 0; k < plan.mass.size(); ++k) dense(plan.row[k], plan.col[k]) += plan.mass[k];
  return dense;
}

inline double largest_gap(const Matrix& first, const Matrix& second) {
  return (first - second).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

inline void expect_refusal(const std::function<void()>& request, const char* cause) {
  EXPECT_THAT(request, ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(cause)));
}

}  // namespace stot::testing
