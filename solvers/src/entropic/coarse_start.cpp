#include "entropic/coarse_start.h"

#include "semi_dual/start.h"
#include "stot/core/cells.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"

namespace stot {
namespace {

/// The cost of a step of this length, beside a typical point.
double cost_of_length(const Cost& cost, const Vector& point, double length) {
  const Vector moved = point.array() + length / std::sqrt(static_cast<double>(point.size()));
  const auto between = [&](const Vector& x, const Vector& y) { return cost(x.data(), y.data(), x.size()); };
  // The inner product acts as half the squared distance does.
  return between(point, moved) - (between(point, point) + between(moved, moved)) / 2;
}

/// Cells whose cost across is this share of epsilon or less make no difference.
double negligible_length(const SemiDual& problem, double extent) {
  constexpr double kNegligible = 0.1;
  const Vector origin = Vector::Zero(problem.target().dimension());
  double length = extent;
  while (cost_of_length(problem.task().problem.cost, origin, length) > kNegligible * problem.epsilon())
    length /= 1.25;
  return length;
}

/// The c-transform of `potential` on `partners`, for each point of `cloud`.
Vector transform_onto(SemiDual& problem, const Measure& cloud, const Measure& partners,
                      const Vector& potential, double epsilon) {
  const auto backend = make_backend(problem.runtime().device, partners, problem.task().problem.cost,
                                    cloud.points.colwise().mean());
  backend->set_poll([&] { problem.task().meter.poll(); });
  Vector transform(cloud.size());
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    backend->set_precision(precision);
    backend->set_potential(potential, epsilon);
    const Index step =
        std::max(backend->preferred_batch_rows(), default_batch_rows(cloud.dimension(), partners.size()));
    const RowRange own = problem.ranks().share(cloud.size());
    problem.task().meter.apart([&] {
      for (Index first = own.first, end = first + own.count; first < end; first += step) {
        problem.task().meter.poll();
        backend->sweep(cloud.batch().slice({first, std::min(step, end - first)}),
                       {.transform = transform.data() + first});
      }
    });
    problem.task().meter.charge(static_cast<double>(cloud.size()) * partners.size());
    constexpr double kResolved = 0.02;
    if (problem.ranks().greatest(backend->rounding().usual) <= kResolved * epsilon) break;
  }
  problem.ranks().complete(transform.data(), transform.size());
  return transform;
}

}  // namespace

std::optional<CoarseStart> find_coarse_start(SemiDual& problem) {
  constexpr Index kLeastPoints = 4000;
  constexpr Index kMerged = 8;
  constexpr Index kMostDimension = 4;
  constexpr double kShareOfCellCost = 0.25;
  constexpr double kCoarseTolerance = 3e-3;
  Task& task = problem.task();
  const Measure& target = problem.target();
  const Index n = *problem.row_count();
  const Index bytes = 2 * (n + target.size()) * (target.dimension() + 4) * Index{sizeof(double)};
  if (task.options.initial_potential.size() > 0 || !task.problem.cost.is_convex_in_difference() ||
      !problem.penalties().balanced() || target.dimension() > kMostDimension ||
      std::min(n, target.size()) < kLeastPoints || n > 16 * target.size() ||
      task.meter.pairs_left() < 3 * problem.pairs(n) || bytes > task.memory.left()) {
    return std::nullopt;
  }

  const Measure source = load_measure(problem.rows(), problem.runtime());
  const double fine_enough =
      negligible_length(problem, (task.target.survey.highest - task.target.survey.lowest).norm());
  const std::array<const Measure*, 2> clouds{&source, &target};
  std::array<Cells, 2> cells;
  std::array<Measure, 2> coarse;
  parallel_for(2, [&](Index side) {
    cells[side] = split_into_cells(clouds[side]->points, clouds[side]->size() / kMerged, fine_enough);
    coarse[side] = merge_cells(*clouds[side], cells[side]);
  });
  // Below the cost across a cell, a plan between cells no longer resembles one between their points.
  const double cell_cost = cost_of_length(task.problem.cost, Vector::Zero(target.dimension()),
                                          std::max(cells[0].widest, cells[1].widest));
  const double epsilon = halve_epsilon(2 * kShareOfCellCost * cell_cost, problem.epsilon());

  // The coarse problem fits in the memory that this one has set aside and not yet touched.
  Options options{.method = "newton",
                  .tolerance = std::max(task.tolerance, kCoarseTolerance),
                  .max_passes = 100,
                  .runtime = task.options.runtime,
                  .communicator = task.options.communicator};
  options.on_progress = [&](const Progress&) { task.meter.poll_together(); };
  const Result solved = solve({make_source(coarse[0].points, coarse[0].weights),
                               make_source(coarse[1].points, coarse[1].weights), task.problem.cost, epsilon},
                              options);
  task.meter.charge(solved.passes * coarse[0].size() * coarse[1].size());
  task.meter.poll_together();
  if (!solved.converged()) return std::nullopt;

  const Vector on_rows = transform_onto(problem, coarse[0], coarse[1], solved.potential, epsilon);
  return CoarseStart{transform_onto(problem, target, coarse[0], on_rows, epsilon), epsilon};
}

}  // namespace stot
