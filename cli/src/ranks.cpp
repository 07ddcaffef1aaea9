// The command line under mpirun.

#include "ranks.h"

#include <fmt/format.h>

#include "stot/core/error.h"

namespace stot::cli {
namespace {

/// A launcher may also be used to start separate jobs, whose rows must never be mixed.
void require_same_command(int argc, const char* const* argv, Communicator& ranks) {
  const std::string command =
      fmt::format("{}\n{}", std::filesystem::current_path().string(), fmt::join(argv + 1, argv + argc, "\n"));
  const auto hash = static_cast<double>(std::hash<std::string>()(command));
  if (ranks.least(hash) == ranks.greatest(hash)) return;
  throw InputError(
      "the ranks have different arguments or working folders; to run separate jobs under one launcher, start "
      "each with `env OMPI_COMM_WORLD_SIZE=1 stot`");
}

}  // namespace

std::optional<Invocation> parse_on_ranks(int argc, const char* const* argv, Communicator& ranks) {
  if (ranks.size() == 1) return parse_arguments(argc, argv);
  require_same_command(argc, argv, ranks);
  std::optional<Invocation> invocation = ranks.rank() == 0 ? parse_arguments(argc, argv) : std::nullopt;
  const bool shared = ranks.greatest(invocation && invocation->command->shares_work ? 1 : 0) > 0;
  return shared && !invocation ? parse_arguments(argc, argv) : invocation;
}

Summary run_on_ranks(const Invocation& invocation, Context context, Communicator& ranks) {
  const Command& command = *invocation.command;
  Settings settings = invocation.settings;
  if (ranks.size() == 1) return run_command(command, settings, context);
  if (!command.shares_work) {
    context.note(fmt::format("rank 0 runs {} alone; only solve shares its work", command.name));
    return run_command(command, settings, context);
  }
  context.communicator = &ranks;
  const Runtime runtime = ranks.divide_machines({.threads = int(settings.get<Index>("threads").value_or(0)),
                                                 .memory = settings.get<Index>("memory").value_or(0)});
  settings.set("threads", Index{runtime.threads});
  settings.set("memory", runtime.memory);
  // Only rank 0 writes, so only it needs the output's folder.
  ranks.together([&] {
    if (ranks.rank() == 0) check_request(settings);
  });
  Summary summary;
  with_threads(runtime.threads, [&] { summary = command.run(settings, context); });
  return summary;
}

}  // namespace stot::cli
