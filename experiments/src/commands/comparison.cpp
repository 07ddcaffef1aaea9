#include "commands/comparison.h"

#include <fmt/format.h>

#include "stot/core/error.h"
#include "stot/experiments/solve_options.h"
#include "stot/experiments/use_options.h"
#include "stot/io/hdf5_writer.h"

namespace stot {
namespace {

Words group_names(const Groups& groups) {
  Words names;
  for (const Group& group : groups.members) names.push_back(group.name);
  return names;
}

GroupDistances compare_as_asked(const Groups& first, const Groups* second, const Settings& settings,
                                const DistanceOptions& options) {
  if (settings.flag("paired")) {
    if (settings.has("nearest")) throw InputError("paired and nearest exclude each other");
    if (second == nullptr) throw InputError("paired needs a second input");
    return paired_distances(first, *second, options);
  }
  if (settings.has("nearest")) return nearest_groups(first, second, settings.integer("nearest"), options);
  return distance_matrix(first, second, options);
}

/// One line per group: its name and its distances, each after the neighbour's name if there is one.
std::string comparison_text(const GroupDistances& found, const Words& sources, const Words& targets) {
  std::string text;
  for (Index i = 0; i < found.distances.rows(); ++i) {
    text += sources[i];
    for (Index k = 0; k < found.distances.cols(); ++k) {
      if (found.index.size() > 0) text += "\t" + targets[found.index(i, k)];
      text += fmt::format("\t{:.7g}", found.distances(i, k));
    }
    text += '\n';
  }
  return text;
}

}  // namespace

OptionTable comparison_options() {
  const OptionTable own = {
      {.name = "nearest",
       .type = OptionType::integer,
       .help = "Find only the K nearest of each, which is far quicker",
       .minimum = 1,
       .placeholder = "K"},
      {.name = "paired",
       .type = OptionType::flag,
       .help = "Compare the first with the first, the second with the second, and so on"},
      {.name = "output",
       .type = OptionType::output,
       .help = "Write the datasets distance, source_names, target_names and, with --nearest, index to this "
               "HDF5 file"}};
  return grouped("Comparison", own) + distance_options() + inner_solve_options() + runtime_options();
}

Summary run_comparison(const Groups& first, const Groups* second, const Settings& settings,
                       const Context& context, const DistanceOptions& options) {
  context.status("comparing");
  GroupDistances found = compare_as_asked(first, second, settings, options);
  const Words sources = group_names(first);
  const Words targets = second != nullptr ? group_names(*second) : sources;
  const bool converged = found.stop_reason == StopReason::converged;

  Summary summary{.status = status_of(found.stop_reason)};
  if (!converged) {
    summary.warning = fmt::format("the distances are not to be trusted: a solve stopped unconverged ({})",
                                  to_string(found.stop_reason));
  }
  summary.add("sources", std::ssize(sources))
      .add("targets", std::ssize(targets))
      .add("solved", found.solved)
      .add_optional("epsilon", found.epsilon)
      .add_optional("bandwidth", found.bandwidth)
      .add("converged", converged)
      .add("stop_reason", std::string(to_string(found.stop_reason)));
  if (settings.has("output")) {
    Hdf5Writer writer(settings.text("output"));
    writer.write("distance", found.distances);
    if (found.index.size() > 0) writer.write("index", found.index);
    writer.write("source_names", sources);
    writer.write("target_names", targets);
    writer.set_attribute("converged", converged);
    writer.commit();
    summary.add("output", settings.text("output"));
    if (!context.wants_arrays) return summary;
  }
  if (!context.wants_arrays) summary.text = comparison_text(found, sources, targets);
  summary.add("source_names", sources)
      .add("target_names", targets)
      .add("distance", std::move(found.distances));
  if (found.index.size() > 0) summary.add("index", std::move(found.index));
  return summary;
}

}  // namespace stot
