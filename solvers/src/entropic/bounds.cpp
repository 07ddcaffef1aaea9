#include "entropic/bounds.h"

namespace stot {
namespace {

double x_log_ratio(double x, double y) { return x > 0 ? x * std::log(x / y) : 0; }

/// KL between measures of any mass.
double relative_entropy(const Vector& p, const Vector& q) {
  double sum = 0;
  for (Index j = 0; j < p.size(); ++j) {
    const double base = std::max(q[j], std::numeric_limits<double>::min());
    const double excess = p[j] / base - 1;
    sum += p[j] > 0 && std::abs(excess) < 1 ? p[j] * std::log1p(excess) - base * excess
                                            : x_log_ratio(p[j], base) - p[j] + q[j];
  }
  return std::max(sum, 0.0);
}

/// The repair of a plan's columns, and the part of the gap that needs no rows.
struct Repair {
  Vector surplus_share;  ///< Of each column, the share that is taken off.
  Vector deficit;        ///< Sums to one.
  double moved = 0;
  double gap = 0;

  Repair(const Measurement& at, const Vector& weights)
      : surplus_share(Vector::Zero(weights.size())), deficit(surplus_share) {
    // Weights are known no better than this, and a far outlier would magnify the difference.
    constexpr double kSameMass = 8 * std::numeric_limits<double>::epsilon();
    double kept_entropy = 0;
    for (Index j = 0; j < weights.size(); ++j) {
      const double excess = at.mass[j] - weights[j];
      if (std::abs(excess) <= kSameMass * weights[j]) continue;
      if (excess > 0) {
        surplus_share[j] = excess / at.mass[j];
        kept_entropy += x_log_ratio(weights[j], at.mass[j]);
        moved += excess;
      } else {
        deficit[j] = -excess;
      }
    }
    if (moved == 0 || deficit.sum() == 0) {
      moved = 0;
      deficit = weights;
      surplus_share.setZero();
      return;
    }
    deficit /= deficit.sum();
    // By the convexity of KL, the kept and the moved part may be charged as two separate plans.
    const double entropy =
        kept_entropy - x_log_ratio(1 - moved, 1) + moved * relative_entropy(deficit, weights);
    gap = at.epsilon * entropy - moved * deficit.dot(at.potential);
  }
};

/// No row's mean cost to the deficits exceeds its c-transform by more than this.
double highest_price(const SemiDual& problem, const Measurement& at, const Vector& deficit) {
  const Survey& rows = problem.rows().survey;
  const Survey& held = problem.held().survey;
  const double by_boxes =
      problem.task().problem.cost.ceiling(rows.lowest, rows.highest, held.lowest, held.highest) -
      at.least_transform;
  if (!std::isfinite(at.greatest_excess)) return by_boxes;
  // |x - y|^2 = |x - c|^2 + |y - c|^2 - 2 <x - c, y - c>, where c is the targets' mean.
  const auto centred = problem.target().points.rowwise() - held.mean.transpose();
  Vector shift = Vector::Zero(held.mean.size());
  for (Index j = 0; j < deficit.size(); ++j) shift += deficit[j] * centred.row(j).transpose();
  const double least_product = (rows.lowest - held.mean)
                                   .cwiseProduct(shift)
                                   .cwiseMin((rows.highest - held.mean).cwiseProduct(shift))
                                   .sum();
  return std::min(by_boxes,
                  at.greatest_excess + deficit.dot(centred.rowwise().squaredNorm()) - 2 * least_product);
}

/// With a penalised marginal the plan is feasible as it is, or once its columns are rescaled.
double unbalanced_gap(const Measurement& at, const Penalties& penalties) {
  const double rescaled = (at.epsilon + penalties.source) * relative_entropy(at.wanted, at.mass);
  if (std::isinf(penalties.target)) return rescaled;
  const double as_it_is = penalties.target * relative_entropy(at.mass, at.wanted);
  return std::isinf(penalties.source) ? as_it_is : std::min(as_it_is, rescaled);
}

/// With swapped roles the user gets the rows' c-transforms, which is half a Sinkhorn iteration further on.
Certificate as_the_user_sees_it(const SemiDual& problem, const Measurement& at, double gap) {
  const double gain = problem.swapped() ? at.epsilon * relative_entropy(at.wanted, at.mass) : 0;
  const bool exact_gain = (at.mass.array() > 1e-6 * at.wanted.array()).all();
  return {.value = at.value + (exact_gain ? gain : 0),
          .marginal_error = at.marginal_error,
          .gap = std::max(gap - (exact_gain ? gain : 0), 0.0)};
}

}  // namespace

void Certificate::exchange(Archive archive) {
  archive.field("value", value);
  archive.field("marginal_error", marginal_error);
  archive.field("gap", gap);
  archive.field("swept", swept);
}

Certificate certify_roughly(SemiDual& problem, const Measurement& at) {
  if (!problem.penalties().balanced())
    return as_the_user_sees_it(problem, at, unbalanced_gap(at, problem.penalties()));
  const Repair repair(at, problem.weights());
  if (repair.moved == 0) return as_the_user_sees_it(problem, at, 0);
  const double row_entropy = std::log(repair.surplus_share.maxCoeff() / repair.moved);
  return as_the_user_sees_it(
      problem, at,
      repair.gap + repair.moved * (highest_price(problem, at, repair.deficit) + at.epsilon * row_entropy));
}

Certificate certify_by_sweep(SemiDual& problem, const Measurement& at) {
  const Repair repair(at, problem.weights());
  Matrix values(at.mass.size(), problem.swapped() ? 2 : 1);
  values.col(0) = repair.surplus_share;
  if (problem.swapped()) values.col(1) = at.log_ratio().array().exp() - 1;

  double gap = 0;
  double swapped_error = 0;
  problem.backend().set_potential(at.potential, at.epsilon);
  problem.stream({}, [&](const Batch& batch) {
    Vector transforms(batch.size);
    Vector deficit_costs(batch.size);
    Matrix averages(batch.size, values.cols());
    problem.backend().sweep(batch, {.transform = transforms.data(),
                                    .values = &values,
                                    .averages = averages.data(),
                                    .probe = &repair.deficit,
                                    .probe_cost = deficit_costs.data()});
    for (Index i = 0; i < batch.size; ++i) {
      const double taken = std::max(averages(i, 0), 0.0);
      if (repair.moved > 0) {
        gap += batch.weights[i] *
               (taken * (deficit_costs[i] - transforms[i]) + at.epsilon * x_log_ratio(taken, repair.moved));
      }
      if (problem.swapped()) swapped_error += batch.weights[i] * std::abs(averages(i, 1));
    }
  });
  Certificate certificate = as_the_user_sees_it(problem, at, repair.gap + problem.ranks().sum(gap));
  if (problem.swapped()) certificate.marginal_error = problem.ranks().sum(swapped_error);
  certificate.swept = true;
  return certificate;
}

}  // namespace stot
