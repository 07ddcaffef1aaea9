#include <fmt/format.h>

#include <chrono>

#include "commands/commands.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "stot/experiments/use_options.h"

namespace stot {
namespace {

constexpr const char* kDistanceDescription =
    R"(Measures how far apart two clouds are, in one number. No cost matrix is stored.

Kinds:
  wasserstein   W_p, by exact transport
  sinkhorn      the debiased Sinkhorn divergence: value(A, B) - value(A, A) / 2 - value(B, B) / 2
  sliced        the p-th root of the mean of --base to the power p over random directions
  mmd           the maximum mean discrepancy (not its square), with a Gaussian or the energy kernel
  bures         W_2 between Gaussians with the clouds' means and covariances

Examples:
  stot distance a.h5 b.h5 --p 1
  stot distance a.h5 b.h5 --kind sinkhorn --epsilon 0.1
  stot distance a.h5 b.h5 --kind mmd --kernel energy
  stot distance a.h5 b.h5 --kind sliced --smooth 0.5 --base mmd)";

Summary run_distance(const Settings& settings, const Context& context) {
  const auto start = std::chrono::steady_clock::now();
  const DistanceOptions options = make_distance_options(settings, context);
  const Runtime& runtime = options.solver.runtime;
  context.status("measuring");
  const auto [source, target] = open_clouds(settings, runtime);
  const Distance found = distance(source, target, options);

  Summary summary{.status = status_of(found.stop_reason)};
  if (summary.status != Status::done) {
    summary.warning = fmt::format("the distance is not to be trusted: a solve stopped unconverged ({})",
                                  to_string(found.stop_reason));
  }
  summary.add("distance", found.value)
      .add_optional("distance_stderr", found.standard_error)
      .add("kind", options.kind)
      .add_optional("p", found.p)
      .add_optional("epsilon", found.epsilon)
      .add_optional("bandwidth", found.bandwidth)
      .add("converged", found.stop_reason == StopReason::converged)
      .add("stop_reason", std::string(to_string(found.stop_reason)))
      .add("seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return summary;
}

}  // namespace

OptionTable inner_solve_options() {
  return pick_options(method_options(), {"method", "tol", "max-passes", "max-samples", "max-seconds"});
}

OptionTable distance_options() {
  const DistanceOptions usual;
  const OptionTable kind = {
      {.name = "kind", .help = "What to measure", .fallback = usual.kind, .choices = distance_kinds()},
      {.name = "p",
       .type = OptionType::real,
       .help =
           "The power of the ground distance (default: 2; with --cost, 1 for sinkhorn and for a cost that "
           "is no metric)",
       .minimum = 1},
      {.name = "cost",
       .help = fmt::format("The ground cost of wasserstein and sinkhorn (default: euclidean): {}",
                           fmt::join(Cost::built_in_names(), ", ")),
       .placeholder = "NAME"},
      {.name = "epsilon",
       .type = OptionType::real,
       .help = "For sinkhorn: the regularisation, in the units of the cost to the power p",
       .fallback = "auto",
       .choices = {"auto"},
       .minimum = 0},
      {.name = "kernel",
       .help = "For mmd: exp(-r^2 / (2 bandwidth^2)), or -r",
       .fallback = usual.kernel,
       .choices = {"gaussian", "energy"}},
      {.name = "bandwidth",
       .type = OptionType::real,
       .help = "For the Gaussian kernel (default: the median distance between points)",
       .minimum = 0},
      {.name = "projections",
       .type = OptionType::integer,
       .help = "For sliced: the number of random directions",
       .fallback = usual.projections,
       .minimum = 1},
      {.name = "base",
       .help = "For sliced: what to measure along each direction",
       .fallback = usual.base,
       .choices = {"wasserstein", "sinkhorn", "mmd"}}};
  const OptionTable smoothing = {{.name = "smooth",
                                  .type = OptionType::real,
                                  .help = "First blur both clouds with a Gaussian of this standard deviation",
                                  .fallback = usual.smooth,
                                  .minimum = 0,
                                  .placeholder = "SIGMA"},
                                 {.name = "smooth-samples",
                                  .type = OptionType::integer,
                                  .help = "The least number of noisy points per cloud; more lowers the bias",
                                  .fallback = usual.smooth_samples,
                                  .minimum = 1},
                                 {.name = "smooth-draws",
                                  .type = OptionType::integer,
                                  .help = "Independent sets of noise, which give the standard error",
                                  .fallback = usual.smooth_draws,
                                  .minimum = 1}};
  return grouped("Distance", kind) + grouped("Smoothing", smoothing);
}

DistanceOptions make_distance_options(const Settings& settings, const Context& context) {
  const auto cost = settings.get<std::string>("cost");
  return {.kind = settings.text("kind"),
          .p = settings.get<double>("p"),
          .cost = cost ? std::optional(Cost::parse(*cost)) : std::nullopt,
          .epsilon = settings.get<double>("epsilon"),
          .kernel = settings.text("kernel"),
          .bandwidth = settings.get<double>("bandwidth"),
          .projections = settings.integer("projections"),
          .base = settings.text("base"),
          .smooth = settings.real("smooth"),
          .smooth_samples = settings.integer("smooth-samples"),
          .smooth_draws = settings.integer("smooth-draws"),
          .solver = make_options(settings, context)};
}

Command distance_command() {
  return {.name = "distance",
          .brief = "Measure the distance between two clouds",
          .description = kDistanceDescription,
          .positionals = {data_argument("source", "One cloud"), data_argument("target", "The other")},
          .options = distance_options() + inner_solve_options() + runtime_options() +
                     selector_options("source-") + selector_options("target-"),
          .run = run_distance};
}

}  // namespace stot
