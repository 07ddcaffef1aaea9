#include "driver/task.h"

#include <fmt/format.h>

#include "stot/core/backend.h"
#include "stot/core/error.h"

namespace stot {
namespace {

void require_option(bool holds, std::string_view name, double value, std::string_view rule) {
  if (!holds) throw InputError(fmt::format("{} must be {}, not {}", name, rule, value));
}

Problem validated(Problem problem) {
  require_clouds(problem);
  require_option(problem.epsilon >= 0 && std::isfinite(problem.epsilon), "epsilon", problem.epsilon,
                 "finite and not negative");
  for (const double penalty : {problem.unbalanced.source, problem.unbalanced.target}) {
    require_option(penalty > 0, "an unbalanced penalty", penalty, "positive");
  }
  const SourceInfo& source = problem.source->info();
  const SourceInfo& target = problem.target->info();
  if (!target.rows)
    throw InputError(fmt::format("the target {} is endless; only the source may be", target.name));
  if (problem.cost.kind() == Cost::Kind::built_in && source.rows != 0 && target.rows != 0) {
    check_same_dimension(*problem.source, *problem.target);
  }
  if (problem.cost.kind() == Cost::Kind::matrix && source.dimension != *target.rows) {
    throw InputError(fmt::format("{} has {} columns of costs for {} targets", source.name, source.dimension,
                                 *target.rows));
  }
  return problem;
}

Options validated(Options options, const Problem& problem) {
  const auto positive = [](std::string_view name, const auto& value) {
    if (value) require_option(*value > 0, name, static_cast<double>(*value), "positive");
  };
  positive("step", options.step);
  positive("batch", options.batch);
  positive("max-passes", options.max_passes);
  positive("max-samples", options.max_samples);
  positive("max-seconds", options.max_seconds);
  if (options.step) require_option(std::isfinite(*options.step), "step", *options.step, "finite");
  if (const auto tolerance = options.tolerance)
    require_option(*tolerance >= 0 && std::isfinite(*tolerance), "tol", *tolerance,
                   "finite and not negative");
  require_option(options.checkpoint_every >= 0, "checkpoint-every", options.checkpoint_every, "at least 0");
  if (options.max_passes && !problem.source->info().rows) {
    throw InputError(
        fmt::format("{} is endless and has no passes; use max-samples", problem.source->info().name));
  }
  const Vector& initial = options.initial_potential;
  if (initial.size() > 0 && initial.size() != *problem.target->info().rows) {
    throw InputError(fmt::format("the initial potential has {} entries, and the target {} has {} rows",
                                 initial.size(), problem.target->info().name, *problem.target->info().rows));
  }
  if (!initial.allFinite()) throw InputError("the initial potential has a NaN or infinite entry");
  return options;
}

/// Checks a cloud, and keeps it in memory if that leaves the solver `kept_free` bytes.
CheckedSource check_cloud(const SourcePtr& source, const Problem& problem, std::string_view role,
                          const Options& options, MemoryBudget& memory, Index kept_free) {
  const bool may_copy = memory.try_reserve(kept_free);
  CheckedSource checked = check_source(source, problem.cost, role, options.runtime,
                                       may_copy ? &memory : nullptr, options.communicator);
  if (may_copy) memory.release(kept_free);
  return checked;
}

}  // namespace

void require_clouds(const Problem& problem) {
  if (!problem.source || !problem.target) throw InputError("a problem needs a source and a target");
}

void run_job(const Options& options, const std::function<void(const Options&)>& job) {
  Communicator* ranks = options.communicator;
  if (ranks == nullptr) return with_threads(options.runtime.threads, [&] { job(options); });
  ranks->together([&] {
    Options agreed = options;
    agreed.runtime = ranks->divide_machines(options.runtime);
    with_threads(agreed.runtime.threads, [&] { job(agreed); });
  });
}

TaskOwner::TaskOwner(Problem problem, Options options)
    : problem_(validated(std::move(problem))),
      options_(validated(std::move(options), problem_)),
      memory_(options_.runtime.memory),
      meter_(options_, problem_.source->info().rows, *problem_.target->info().rows),
      task_{.problem = problem_,
            .options = options_,
            .tolerance = options_.tolerance.value_or(1e-3),
            .memory = memory_,
            .meter = meter_} {
  const SourceInfo& source = problem_.source->info();
  const SourceInfo& target = problem_.target->info();
  // What the caller holds in memory anyway is not the solve's to save.
  for (const SourceInfo* info : {&source, &target}) {
    const auto bytes = static_cast<double>(info->in_memory ? 0 : info->resident_bytes);
    const auto most = static_cast<Index>(task_.ranks().greatest(bytes));
    if (most > 0) memory_.require(most, "reading " + info->name);
  }
  // Copies only save time, so they must not crowd out what a method cannot do without.
  const Index held = std::min(*target.rows, source.rows.value_or(*target.rows));
  const Index needed = 2 * backend_bytes(std::max<Index>(held, 1), target.dimension);
  const Index kept_free = std::max(needed, memory_.left() / 3);
  task_.source = check_cloud(problem_.source, problem_, "source", options_, memory_, kept_free);
  task_.target = check_cloud(problem_.target, problem_, "target", options_, memory_, kept_free);

  const Survey& from = task_.source.survey;
  const Survey& to = task_.target.survey;
  constexpr double kLargestCost = 1e290;
  if (problem_.cost.kind() != Cost::Kind::custom &&
      !(problem_.cost.ceiling(from.lowest, from.highest, to.lowest, to.highest) < kLargestCost)) {
    throw InputError(fmt::format("the costs between {} and {} are too large for float64; rescale the data",
                                 source.name, target.name));
  }
}

}  // namespace stot
