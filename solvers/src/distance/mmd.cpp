#include <algorithm>
#include <cmath>

#include "distance/parts.h"
#include "stot/core/cost_gradient.h"

namespace stot {
namespace {

/// At some rows x, a cloud's mean of k(x, x) - k(x, y), and its gradient. Both kernels fit this form.
struct KernelGap {
  Vector value;
  Matrix gradient;
};

// The c-transform of a zero potential at epsilon = 2 h^2 is -epsilon times the log of the kernel's mean.
KernelGap gaussian_gap(const Measure& rows, const Measure& cloud, double bandwidth,
                       const DistanceOptions& options) {
  const double epsilon = 2 * bandwidth * bandwidth;
  Sweeper sweeper(cloud, Cost(), options.solver.runtime, mean_point(rows));
  sweeper.set_potential(Vector::Zero(cloud.size()), epsilon, 0);
  Slopes slopes =
      options.gradients ? transform_slopes(rows, sweeper) : Slopes{sweeper.transform(rows.batch())};
  KernelGap gap{-(-slopes.transform / epsilon).array().expm1(), std::move(slopes.gradient)};
  if (options.gradients) gap.gradient.array().colwise() *= (1 - gap.value.array()) / epsilon;
  return gap;
}

KernelGap energy_gap(const Measure& rows, const Measure& cloud, const DistanceOptions& options) {
  const Cost cost = Cost::parse("euclidean");
  Sweeper sweeper(cloud, cost, options.solver.runtime, mean_point(rows));
  // Any epsilon gives the mean costs. A small one spares most exponentials, and adds no rounding.
  const double extent = cloud.points.maxCoeff() - cloud.points.minCoeff();
  sweeper.set_potential(Vector::Zero(cloud.size()), 1e-6 * extent, 0);
  KernelGap gap{.value = Vector(rows.size())};
  sweeper.sweep(rows.batch(), {.probe = &cloud.weights, .probe_cost = gap.value.data()});
  if (!options.gradients) return gap;
  CostGradient gradient(cost, cloud.points);
  const Matrix shares = cloud.weights.transpose();
  gap.gradient.resize(rows.size(), rows.dimension());
  sweeper.for_each_step(rows.batch(), [&](RowRange part) {
    gap.gradient.middleRows(part.first, part.count) =
        gradient.from_shares(rows.batch().slice(part).point_matrix(), shares);
  });
  return gap;
}

using GapFunction = std::function<KernelGap(const Measure& rows, const Measure& cloud)>;

/// The mean gap within a cloud. Pairs between its halves are computed once, and so on within each half.
double mean_gap_within(const Measure& cloud, const GapFunction& gap) {
  constexpr Index kLeastRowsToHalve = 1024;
  const Index half = cloud.size() / 2;
  const double head_mass = cloud.weights.head(half).sum();
  const double tail_mass = cloud.weights.tail(cloud.size() - half).sum();
  if (cloud.size() < kLeastRowsToHalve || !std::isnormal(head_mass) || !std::isnormal(tail_mass)) {
    return cloud.weights.dot(gap(cloud, cloud).value);
  }
  const Measure head{cloud.points.topRows(half), cloud.weights.head(half) / head_mass};
  const Measure tail{cloud.points.bottomRows(cloud.size() - half),
                     cloud.weights.tail(cloud.size() - half) / tail_mass};
  return head_mass * head_mass * mean_gap_within(head, gap) +
         tail_mass * tail_mass * mean_gap_within(tail, gap) +
         2 * head_mass * tail_mass * head.weights.dot(gap(head, tail).value);
}

/// One side's half of the squared discrepancy, and the gradient of the whole in that side.
double witness(const Cloud& own, const Cloud& other, const GapFunction& gap, CloudGradient& gradient) {
  const KernelGap across = gap(own, other);
  const KernelGap within = gap(own, own);
  const Vector difference = across.value - within.value;
  gradient = cloud_gradient(own, 2 * (across.gradient - within.gradient), 2 * difference);
  return own.weights.dot(difference);
}

/// Rows at evenly spaced quantiles of the weights.
void append_strata(const Measure& cloud, Index count, std::vector<const double*>& sample) {
  Index row = 0;
  double cumulated = cloud.weights[0];
  for (Index k = 0; k < count; ++k) {
    while (cumulated < (k + 0.5) / count && row + 1 < cloud.size()) cumulated += cloud.weights[++row];
    sample.push_back(cloud.points.row(row).data());
  }
}

}  // namespace

Distance squared_mmd(const Cloud& x, const Cloud& y, std::optional<double> bandwidth,
                     const DistanceOptions& options) {
  if (are_equal(x, y)) return zero_distance(x, y, options);
  const GapFunction gap = [&](const Measure& rows, const Measure& cloud) {
    return bandwidth ? gaussian_gap(rows, cloud, *bandwidth, options) : energy_gap(rows, cloud, options);
  };
  Distance found;
  if (options.gradients) {
    found.value = witness(x, y, gap, found.gradients.source) + witness(y, x, gap, found.gradients.target);
  } else {
    found.value = 2 * x.weights.dot(gap(x, y).value) - mean_gap_within(x, gap) - mean_gap_within(y, gap);
  }
  found.value = std::max(found.value, 0.0);
  return found;
}

double median_distance(const Measure& x, const Measure& y) {
  constexpr Index kRowsPerCloud = 100;
  std::vector<const double*> sample;
  for (const Measure* cloud : {&x, &y}) append_strata(*cloud, kRowsPerCloud, sample);
  std::vector<double> squares;
  for (Index i = 0; i < std::ssize(sample); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double square =
          (Vector::Map(sample[i], x.dimension()) - Vector::Map(sample[j], x.dimension())).squaredNorm();
      if (square > 0) squares.push_back(square);
    }
  }
  if (squares.empty()) return 1;
  const auto middle = squares.begin() + std::ssize(squares) / 2;
  std::nth_element(squares.begin(), middle, squares.end());
  return std::sqrt(*middle);
}

}  // namespace stot
