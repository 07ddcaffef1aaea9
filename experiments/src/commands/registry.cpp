#include <fmt/format.h>

#include "commands/commands.h"
#include "stot/core/error.h"

namespace stot {

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> list;
    // In the order of --help.
    list.push_back(solve_command());
    list.push_back(apply_command());
    list.push_back(distance_command());
    list.push_back(pairwise_command());
    list.push_back(histograms_command());
    list.push_back(wmd_command());
    list.push_back(adapt_command());
    list.push_back(recolor_command());
    list.push_back(fit_command());
    list.push_back(align_command());
    list.push_back(experiment_command());
    list.push_back(plot_command());
    list.push_back(inspect_command());
    list.push_back(generate_command());
    return list;
  }();
  return all;
}

const Command& find_command(std::string_view name) {
  Words names;
  for (const Command& command : commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw InputError(fmt::format("unknown command '{}'; did you mean '{}'?", name, nearest_name(name, names)));
}

}  // namespace stot
