#include <fmt/format.h>

#include "commands/commands.h"
#include "commands/comparison.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/use_options.h"

namespace stot {
namespace {

constexpr const char* kPairwiseDescription =
    R"(Splits rows into groups, by a label or in runs of equal size, and measures the distance between
groups, in parallel across pairs. With one input, its groups are compared with one another.

Examples:
  stot pairwise cells.h5ad:obsm/X_pca --source-labels obs/patient
  stot pairwise new.csv known.csv --source-labels id --target-labels id --nearest 3
  stot pairwise a.h5 b.h5 --group-size 256 --paired --output d.h5)";

Groups open_row_groups(const Settings& settings, const std::string& name, const Runtime& runtime) {
  const SourcePtr points = open_input(settings, name, name + "-", runtime);
  if (settings.has(name + "-labels") == settings.has("group-size")) {
    throw InputError(
        fmt::format("give either {}-labels or group-size, to say which rows form a group", name));
  }
  Words labels = open_labels(settings, name, name + "-", runtime);
  if (const auto size = settings.get<Index>("group-size")) {
    const Index rows = points->info().rows.value_or(0);
    if (rows % *size != 0) {
      throw InputError(fmt::format("{} has {} rows, which is no multiple of the group size {}",
                                   points->info().name, rows, *size));
    }
    for (Index group = 0; group < rows / *size; ++group)
      labels.insert(labels.end(), *size, std::to_string(group));
  }
  return groups_by_label(points, labels, runtime);
}

Summary run_pairwise(const Settings& settings, const Context& context) {
  const DistanceOptions options = make_distance_options(settings, context);
  const Groups first = open_row_groups(settings, "source", options.solver.runtime);
  if (!settings.has("target")) return run_comparison(first, nullptr, settings, context, options);
  const Groups second = open_row_groups(settings, "target", options.solver.runtime);
  return run_comparison(first, &second, settings, context, options);
}

}  // namespace

Command pairwise_command() {
  const OptionTable size = {{.name = "group-size",
                             .type = OptionType::integer,
                             .help = "In place of labels: each run of N rows is a group",
                             .minimum = 1,
                             .placeholder = "N",
                             .group = "Comparison"}};
  return {.name = "pairwise",
          .brief = "Measure the distances between groups of rows, or find the nearest",
          .description = kPairwiseDescription,
          .positionals = {data_argument("source", "Rows that fall into groups"),
                          {.name = "target",
                           .type = OptionType::data,
                           .help = "The groups to compare them with"}},
          .options = size + comparison_options() + selector_options("source-") + selector_options("target-"),
          .run = run_pairwise};
}

}  // namespace stot
