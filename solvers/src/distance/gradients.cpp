#include "apply/mover.h"
#include "distance/parts.h"
#include "stot/core/cost_gradient.h"
#include "stot/core/error.h"

namespace stot {
namespace {

Vector weight_gradient(const Cloud& cloud, const Vector& by_weight) {
  return (by_weight.array() - cloud.weights.dot(by_weight)) / cloud.total_weight;
}

Gradients sharp_gradients(const Cloud& x, const Cloud& y, const Result& result, Sweeper& forward) {
  const SparsePlan plan = result.plan.mass.size() > 0 ? result.plan : plan_of_favourites(x, forward);
  const Vector f =
      result.source_potential.size() == x.size() ? result.source_potential : forward.transform(x.batch());
  const CostGradient towards_y(forward.cost(), y.points);
  const CostGradient towards_x(forward.cost(), x.points);
  return {
      {towards_y.from_pairs(x.batch().point_matrix(), plan.row, plan.col, plan.mass), weight_gradient(x, f)},
      {towards_x.from_pairs(y.batch().point_matrix(), plan.col, plan.row, plan.mass),
       weight_gradient(y, result.potential)}};
}

/// By the envelope theorem, from the slopes of the cloud's c-transform.
CloudGradient smooth_gradient(const Cloud& cloud, const Slopes& slopes, double penalty, double epsilon) {
  if (std::isinf(penalty)) return cloud_gradient(cloud, slopes.gradient, slopes.transform);
  const double softness = penalty + epsilon;
  const Vector growth = (-slopes.transform / softness).array().expm1();
  return cloud_gradient(cloud, slopes.gradient.array().colwise() * (growth.array() + 1), -softness * growth);
}

}  // namespace

Slopes transform_slopes(const Measure& rows, Sweeper& sweeper) {
  constexpr Index kSharesAtOnce = Index{1} << 19;
  constexpr Index kLeastRowsAtOnce = 16;
  const Measure& target = sweeper.target();
  CostGradient gradient(sweeper.cost(), target.points);
  const Batch all = rows.batch();
  Slopes slopes{.transform = Vector(rows.size())};
  if (gradient.is_affine()) {
    slopes.gradient = gradient.from_averages(
        all.point_matrix(),
        sweeper.averages(all, gradient.features(), {.transform = slopes.transform.data()}));
    return slopes;
  }
  slopes.gradient.resize(rows.size(), rows.dimension());
  const Index step = std::max(kLeastRowsAtOnce, kSharesAtOnce / target.size());
  Matrix shares;
  for (Index first = 0; first < rows.size(); first += step) {
    const Batch part = all.slice({first, std::min(step, rows.size() - first)});
    shares.resize(part.size, target.size());
    sweeper.sweep(part, {.transform = slopes.transform.data() + first, .shares = shares.data()});
    slopes.gradient.middleRows(first, part.size) = gradient.from_shares(part.point_matrix(), shares);
  }
  return slopes;
}

CloudGradient cloud_gradient(const Cloud& cloud, Matrix per_unit_mass, const Vector& by_weight) {
  per_unit_mass.array().colwise() *= cloud.weights.array();
  return {std::move(per_unit_mass), weight_gradient(cloud, by_weight)};
}

void scale_gradients(Gradients& gradients, double factor) {
  for (CloudGradient* side : {&gradients.source, &gradients.target}) {
    side->points *= factor;
    side->weights *= factor;
  }
}

Gradients value_gradients(const Problem& problem, const Result& result, const Runtime& runtime) {
  if (!problem.source) throw InputError("gradients need the source that the result was solved on");
  CostGradient::check(problem.cost);
  check_same_dimension(*problem.source, *problem.target);
  Gradients gradients;
  with_threads(runtime.threads, [&] {
    MemoryBudget budget(runtime.memory);
    const Cloud x = load_cloud(problem.source, problem.cost, "source", runtime, budget);
    const Cloud y = load_cloud(problem.target, problem.cost, "target", runtime, budget);
    check_result_fits(result, x.size(), y.size());
    const double epsilon = problem.epsilon;
    Sweeper forward(y, problem.cost, runtime, mean_point(x));
    forward.set_potential(result.potential, epsilon, kShareAccuracy * epsilon);
    if (epsilon == 0) {
      gradients = sharp_gradients(x, y, result, forward);
      return;
    }
    const Slopes of_source = transform_slopes(x, forward);
    Sweeper reverse(x, problem.cost, runtime, mean_point(y));
    reverse.set_potential(damping(problem.unbalanced.source, epsilon) * of_source.transform, epsilon,
                          kShareAccuracy * epsilon);
    gradients = {smooth_gradient(x, of_source, problem.unbalanced.source, epsilon),
                 smooth_gradient(y, transform_slopes(y, reverse), problem.unbalanced.target, epsilon)};
  });
  return gradients;
}

}  // namespace stot
