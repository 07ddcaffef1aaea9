// The scale of a problem's costs, from samples.

#include <fmt/format.h>

#include "driver/task.h"
#include "semi_dual/start.h"
#include "stot/core/moments.h"

namespace stot {
namespace {

/// A problem on a stratified sample of each cloud, which has the same scale at a small price.
template <class Use>
double with_sampled_problem(Problem problem, const Runtime& runtime, Communicator* communicator, Use use) {
  double answer = 0;
  run_job({.runtime = runtime, .communicator = communicator}, [&](const Options& options) {
    problem.epsilon = 0;
    TaskOwner whole(problem, options);
    const auto thin = [&](const CheckedSource& cloud, std::uint64_t key) {
      constexpr Index kMostRows = 4096;
      constexpr Index kMostValues = Index{1} << 21;
      const Index count = std::clamp<Index>(kMostValues / (cloud.source->info().dimension + 1), 8, kMostRows);
      Measure sample = sample_rows(cloud, count, key, runtime).measure;
      return make_source(std::move(sample.points), std::move(sample.weights), cloud.source->info().name);
    };
    // The keys are fixed, so that the scale is a property of the data.
    problem.source = thin(whole.task().source, 1);
    if (problem.cost.kind() != Cost::Kind::matrix) problem.target = thin(whole.task().target, 2);
    TaskOwner sampled(problem, {.runtime = {.device = runtime.device, .cancel = runtime.cancel}});
    SemiDual semi_dual(sampled.task(), false);
    answer = use(semi_dual);
  });
  return answer;
}

}  // namespace

double mean_cost(const Problem& problem, const Runtime& runtime) {
  return with_sampled_problem(problem, runtime, nullptr, [](SemiDual& sample) {
    if (const Cost& cost = sample.task().problem.cost; is_bilinear(cost)) {
      const Measure rows = load_measure(sample.rows(), sample.runtime());
      return rows.weights.dot(mean_costs_by_moments(
          cost, rows.batch().point_matrix(), sample.target().batch().point_matrix(), sample.weights()));
    }
    double mean = 0;
    sample.raise_precision();
    sample.backend().set_potential(Vector::Zero(sample.target().size()), 0);
    sample.stream({}, [&](const Batch& batch) {
      Vector costs(batch.size);
      sample.backend().sweep(batch, {.probe = &sample.weights(), .probe_cost = costs.data()});
      mean += batch.weight_vector().dot(costs);
    });
    return mean;
  });
}

double suggest_epsilon(const Problem& problem, const Runtime& runtime, Communicator* communicator) {
  constexpr double kShareOfSpread = 0.05;
  const double spread = with_sampled_problem(problem, runtime, communicator,
                                             [](SemiDual& sample) { return find_start(sample).spread; });
  // Two digits, so that the printed figure repeats the run. If all costs are equal, any epsilon will do.
  return spread > 0 ? std::stod(fmt::format("{:.1e}", kShareOfSpread * spread)) : 1;
}

}  // namespace stot
