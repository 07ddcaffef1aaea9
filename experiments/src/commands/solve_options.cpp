#include "stot/experiments/solve_options.h"

#include <fmt/format.h>

#include "commands/selectors.h"
#include "stot/core/device.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/progress.h"
#include "stot/io/result_file.h"

namespace stot {
namespace {

/// In seconds. A step can take less time than describing it does.
constexpr double kStatusPeriod = 0.02;

Problem regularised(Problem problem, const Settings& settings, const Context& context) {
  problem.unbalanced = make_penalties(settings);
  problem.epsilon = settings.get<double>("epsilon").value_or(0);
  if (settings.get<std::string>("epsilon")) {
    problem.epsilon = suggest_epsilon(problem, make_runtime(settings, context), context.communicator);
    context.note(fmt::format("epsilon auto is {}", problem.epsilon));
  }
  return problem;
}

Problem open_matrix_problem(const Settings& settings, const Runtime& runtime) {
  for (const char* name : {"source", "target", "cost"}) {
    if (settings.given().contains(name) && settings.value(name) != settings.spec(name).fallback) {
      throw InputError(
          fmt::format("cost-matrix stands in for the source, the target and the cost; drop the {}", name));
    }
  }
  refuse_selectors(settings, "target-", {"weights"},
                   "the source's selectors pick the rows and columns of a cost matrix");
  return cost_matrix_problem(open_input(settings, "cost-matrix", "source-", runtime),
                             open_weights(settings, "target-weights", runtime));
}

}  // namespace

OptionTable runtime_options() {
  return grouped("Resources",
                 {{.name = "seed",
                   .type = OptionType::integer,
                   .help = "Fixes all randomness, on any number of threads",
                   .fallback = Index{0},
                   .minimum = 0},
                  {.name = "threads",
                   .type = OptionType::integer,
                   .help = "The number of threads (default: all that the process may use)",
                   .minimum = 0,
                   .maximum = 4096},
                  {.name = "memory",
                   .type = OptionType::bytes,
                   .help = "A limit for the whole process, such as 512M (default: most of what is available)",
                   .minimum = 1},
                  {.name = "device",
                   .help = "Where to compute; reference is plain float64 loops, for checking",
                   .fallback = "cpu",
                   .choices = {"cpu", "cuda", "reference"}}});
}

OptionTable problem_options() {
  return grouped(
      "Problem",
      {{.name = "cost",
        .help = fmt::format("The cost of moving a point: {}", fmt::join(Cost::built_in_names(), ", ")),
        .fallback = "sqeuclidean",
        .placeholder = "NAME"},
       {.name = "epsilon",
        .type = OptionType::real,
        .help =
            "Entropic regularisation in the cost's own units; 0 is none, and auto picks one from the data",
        .fallback = 0.0,
        .choices = {"auto"},
        .minimum = 0},
       {.name = "unbalanced",
        .type = OptionType::list,
        .help = "KL penalties, in the cost's units, in place of the source's and the target's marginal "
                "constraints; one number sets both, and inf keeps a constraint",
        .placeholder = "R[,R2]"}});
}

OptionTable method_options() {
  const OptionTable method = {
      {.name = "method",
       .help = "The solver; auto picks by size, epsilon and memory",
       .fallback = "auto",
       .choices = method_names()},
      {.name = "textbook",
       .type = OptionType::flag,
       .help = "The method as published: no annealing, preconditioner or acceleration"},
      {.name = "step",
       .type = OptionType::real,
       .help = "Textbook only: k in the step k / L of sag and saga, or C in asgd's C / sqrt(t)",
       .minimum = 0},
      {.name = "batch", .type = OptionType::integer, .help = "Textbook only: rows per step", .minimum = 1},
      {.name = "init",
       .type = OptionType::input,
       .help = "Start from the potential of an earlier result on the same target",
       .placeholder = "RESULT"}};
  const OptionTable stopping = {
      {.name = "tol",
       .type = OptionType::real,
       .help =
           "The marginal error and the relative gap between the bounds at which to stop (default: 1e-3, or "
           "0.03 for asgd and endless sources)",
       .minimum = 0},
      {.name = "max-passes",
       .type = OptionType::real,
       .help = "Stop after this many passes over all pairs",
       .minimum = 0},
      {.name = "max-samples",
       .type = OptionType::integer,
       .help = "Stop after this many source rows, counting repeats",
       .minimum = 0},
      {.name = "max-seconds", .type = OptionType::real, .help = "Stop after this time", .minimum = 0}};
  return grouped("Method", method) + grouped("Stopping", stopping);
}

Runtime make_runtime(const Settings& settings, const Context& context) {
  const std::string device = settings.get<std::string>("device").value_or("cpu");
  const Device other = device == "cuda" ? Device::cuda : Device::reference;
  if (device != "cpu") require_device(other);
  return {.threads = int(settings.get<Index>("threads").value_or(0)),
          .memory = settings.get<Index>("memory").value_or(0),
          .device = device == "cpu" ? Device::cpu : other,
          .seed = std::uint64_t(settings.get<Index>("seed").value_or(0)),
          .cancel = context.cancel};
}

Penalties make_penalties(const Settings& settings) {
  const std::vector<double> given = settings.reals("unbalanced");
  if (given.empty()) return {};
  if (given.size() > 2 || given.front() <= 0 || given.back() <= 0) {
    throw InputError(
        fmt::format("unbalanced must be one or two positive numbers (inf keeps a marginal), not {}",
                    to_text(settings.value("unbalanced"))));
  }
  return {.source = given.front(), .target = given.back()};
}

Problem make_problem(SourcePtr source, SourcePtr target, const Settings& settings, const Context& context) {
  Problem problem{.source = std::move(source), .target = std::move(target)};
  if (const auto cost = settings.get<std::string>("cost")) problem.cost = Cost::parse(*cost);
  return regularised(std::move(problem), settings, context);
}

Problem make_problem(const Settings& settings, const Context& context) {
  const Runtime runtime = make_runtime(settings, context);
  if (settings.has("cost-matrix"))
    return regularised(open_matrix_problem(settings, runtime), settings, context);
  if (!settings.has("source") || !settings.has("target")) {
    throw InputError("a source and a target are required, or else a cost-matrix");
  }
  auto [source, target] = open_clouds(settings, runtime);
  return make_problem(std::move(source), std::move(target), settings, context);
}

Options make_options(const Settings& settings, const Context& context) {
  Options options{.method = settings.get<std::string>("method").value_or("auto"),
                  .textbook = settings.get<bool>("textbook").value_or(false),
                  .step = settings.get<double>("step"),
                  .batch = settings.get<Index>("batch"),
                  .tolerance = settings.get<double>("tol"),
                  .max_passes = settings.get<double>("max-passes"),
                  .max_samples = settings.get<Index>("max-samples"),
                  .max_seconds = settings.get<double>("max-seconds"),
                  .runtime = make_runtime(settings, context),
                  .communicator = context.communicator};
  if (const auto init = settings.get<std::string>("init")) {
    options.initial_potential = read_result(*init).result.potential;
  }
  options.on_progress = [&context, line = SolveProgress(options),
                         due = kStatusPeriod](const Progress& progress) mutable {
    if (progress.point.seconds >= due) {
      context.status(line.describe(progress));
      due = progress.point.seconds + kStatusPeriod;
    }
    if (context.on_progress) context.on_progress(progress);
  };
  return options;
}

}  // namespace stot
