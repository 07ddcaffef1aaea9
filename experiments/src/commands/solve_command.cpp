#include <fmt/format.h>

#include "commands/commands.h"
#include "stot/core/communicator.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "stot/io/checkpoint_file.h"
#include "stot/io/result_file.h"

namespace stot {
namespace {

constexpr const char* kSolveDescription =
    R"(Finds the cheapest way to move the points of SOURCE onto those of TARGET, and says how right the
answer is: the true value lies between lower_bound and upper_bound. No cost matrix is stored, and
SOURCE may be larger than memory. Nothing needs tuning.

Data is FILE or FILE:DATASET, with one sample per row; a quoted glob is a set of shards.
`stot inspect FILE` shows what to pass. SOURCE may also be @gaussian or @uniform, which are endless.

Examples:
  stot solve a.h5 b.h5                                  exact transport
  stot solve a.h5 b.h5 --epsilon auto --output r.h5     entropic: far quicker on large clouds
  stot solve big.h5 b.h5 --epsilon 0.5 --memory 512M    stream a large file
  stot solve @gaussian b.h5 --output r.h5               pair noise with data
  stot solve --cost-matrix c.h5:costs --source-weights c.h5:a --target-weights c.h5:b
  stot solve big.h5 b.h5 --checkpoint job.ckpt          run it again to resume
  mpirun -n 4 stot solve big.h5 b.h5 --epsilon 0.5      divide the rows among four processes

Exit status: 0 converged, 3 not converged, 130 interrupted (the result is written in all three
cases), 2 bad input, 1 anything else.)";

OptionTable solve_file_options() {
  return grouped("Files", {{.name = "output",
                            .type = OptionType::output,
                            .help = "Write the result to this HDF5 file, for `stot apply` and --init"},
                           {.name = "checkpoint",
                            .type = OptionType::output,
                            .help = "Save the solver's state here, and resume from it if it exists"},
                           {.name = "checkpoint-every",
                            .type = OptionType::real,
                            .help = "The time between checkpoints",
                            .fallback = Options().checkpoint_every,
                            .minimum = 0,
                            .placeholder = "SECONDS"}});
}

}  // namespace

Solution solve_from_settings(const Settings& settings, const Context& context,
                             const Vector& initial_potential) {
  Options options = make_options(settings, context);
  if (initial_potential.size() > 0) options.initial_potential = initial_potential;
  std::optional<CheckpointFile> checkpoint;
  if (settings.has("checkpoint")) {
    options.checkpoint = &checkpoint.emplace(settings.text("checkpoint"));
    options.checkpoint_every = settings.real("checkpoint-every");
  } else if (settings.given().contains("checkpoint-every")) {
    throw InputError("checkpoint-every needs a checkpoint file to write to");
  }

  context.status("reading the inputs");
  Solution solution{.problem = make_problem(settings, context)};
  const Index targets = solution.problem.target->info().rows.value_or(0);
  if (settings.has("init") && options.initial_potential.size() != targets) {
    throw InputError(fmt::format("{}: its potential is for {} target rows, but {} has {}",
                                 settings.text("init"), options.initial_potential.size(),
                                 solution.problem.target->info().name, targets));
  }
  const bool leads = context.communicator == nullptr || context.communicator->rank() == 0;
  if (context.communicator != nullptr && !can_share(solution.problem, options)) {
    context.note("rank 0 solves alone: emd and the textbook forms of sag, saga and asgd are sequential");
    if (!leads) return solution;
    options.communicator = nullptr;
  }
  solution.result = solve(solution.problem, options);
  if (leads && settings.has("output")) {
    context.status("writing the result");
    write_result(settings.text("output"), solution.problem, solution.result, options.runtime,
                 cloud_columns(settings));
  }
  return solution;
}

Command solve_command() {
  const OptionTable cost_matrix = {{.name = "cost-matrix",
                                    .type = OptionType::data,
                                    .help = "In place of points: the costs themselves, one row per source",
                                    .group = "Problem"}};
  return {
      .name = "solve",
      .brief = "Solve a transport problem",
      .description = kSolveDescription,
      .positionals = {{.name = "source", .type = OptionType::data, .help = "The points to move"},
                      {.name = "target", .type = OptionType::data, .help = "Where they go"}},
      .options = problem_options() + cost_matrix + solve_file_options() + method_options() +
                 runtime_options() + selector_options("source-") + selector_options("target-"),
      .run = [](const Settings& settings,
                const Context& context) { return summarise(solve_from_settings(settings, context).result); },
      .shares_work = true};
}

}  // namespace stot
