#include "runner/tracer.h"

#include <cmath>

#include "stot/core/samplers.h"
#include "stot/solvers/evaluator.h"

namespace stot {
namespace {

/// Far beyond the rows that any solve draws.
constexpr Index kFirstHeldOutRow = Index{1} << 50;

Problem measurable(Problem problem, Index held_out_rows) {
  if (!problem.source->info().rows)
    problem.source = take_rows(problem.source, {kFirstHeldOutRow, held_out_rows});
  return problem;
}

/// A potential matters only up to a constant, and only where the target has weight.
Vector centred_potential(const Vector& potential, const Vector& weights) {
  const Vector counts = (weights.array() > 0).cast<double>();
  const Vector kept = (weights.array() > 0).select(potential, 0);
  return kept - counts * (kept.sum() / counts.sum());
}

}  // namespace

void Reference::add_gaps(Row& row, double measured) const {
  if (!value) return;
  row.set("gap", std::abs(measured - *value));
  row.set("relative_gap", *value != 0 ? Cell(std::abs(measured / *value - 1)) : Cell());
}

Tracer::Tracer(const Settings& options)
    : options_(options),
      spacing_(std::pow(10.0, 1.0 / static_cast<double>(options.integer("trace.density")))) {}

void Tracer::observe(const Progress& progress) {
  if (snapshots_.empty() || progress.point.samples > spacing_ * snapshots_.back().point.samples) {
    snapshots_.push_back({progress.point, progress.potential()});
  }
}

Table Tracer::measure(const Solution& solution, const Reference& reference, const Runtime& runtime) const {
  const Result& result = solution.result;
  Vector weights(*solution.problem.target->info().rows);
  solution.problem.target->read_weights({0, weights.size()}, weights.data());
  std::optional<Evaluator> evaluator;
  if (options_.flag("trace.measure"))
    evaluator.emplace(measurable(solution.problem, options_.integer("trace.rows")), runtime);

  const auto measure_step = [&](const TracePoint& point, const Vector& potential) {
    Row row;
    row.set("passes", point.passes).set("samples", point.samples).set("seconds", point.seconds);
    row.set("step_epsilon", point.epsilon);
    row.set("estimated_value", point.value).set("estimated_error", point.marginal_error);
    if (potential.size() != weights.size() || !potential.allFinite()) return row;
    if (evaluator) {
      const Evaluation measured = (*evaluator)(potential);
      row.set("value", measured.value).set("marginal_error", measured.marginal_error);
      reference.add_gaps(row, measured.value);
    }
    if (reference.potential.size() == weights.size()) {
      const Vector optimum = centred_potential(reference.potential, weights);
      row.set("potential_error", (centred_potential(potential, weights) - optimum).norm() / optimum.norm());
    }
    return row;
  };

  Table trace;
  for (const Snapshot& snapshot : snapshots_) {
    if (snapshot.point.samples + 1 > static_cast<double>(result.samples)) break;
    trace.push_back(measure_step(snapshot.point, snapshot.potential));
  }
  const double none = std::nan("");
  trace.push_back(
      measure_step({result.passes, static_cast<double>(result.samples), result.seconds, result.epsilon,
                    result.value.value_or(none), result.marginal_error.value_or(none)},
                   result.potential));
  // An exact plan splits the rows that its potential leaves tied.
  if (result.plan.mass.size() > 0) trace.back().set("marginal_error", result.marginal_error.value_or(none));
  return trace;
}

Words trace_columns() {
  return {"passes", "samples",        "seconds", "step_epsilon", "estimated_value", "estimated_error",
          "value",  "marginal_error", "gap",     "relative_gap", "potential_error"};
}

}  // namespace stot
