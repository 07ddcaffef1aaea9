#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stot/experiments/settings.h"
#include "stot/experiments/summary.h"
#include "stot/solvers/solve.h"

namespace stot {

/// What a front end lends to a command.
struct Context {
  const std::atomic<bool>* cancel = nullptr;
  /// Replaces the one line of progress. Cheap enough to call per batch.
  std::function<void(std::string_view)> status = [](std::string_view) {};
  /// A remark that stays, such as a choice made for the user.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  /// Each solver step, beside the status line. May be empty.
  std::function<void(const Progress&)> on_progress;
  /// The caller is a program: add per-row outputs to the Summary, and do not insist on an output file.
  bool wants_arrays = false;
  /// The ranks that run a command that `shares_work`. Only rank 0 is to write files.
  Communicator* communicator = nullptr;
};

/// A job that the command line and Python offer with no code of their own.
struct Command {
  std::string name;
  std::string brief;        ///< One line.
  std::string description;  ///< What it does, with examples, in lines of at most 100 columns.
  OptionTable positionals;
  OptionTable options;  ///< Without --json and --quiet, which the command line adds.
  std::function<Summary(const Settings&, const Context&)> run;
  bool shares_work = false;  ///< Under mpirun, all ranks run it, and not just rank 0.

  Settings blank_settings() const { return Settings(positionals + options); }
};

const std::vector<Command>& commands();
const Command& find_command(std::string_view name);

/// Every file that the settings may have a command read. Some of the paths may not exist.
std::vector<std::filesystem::path> files_read(const Settings& settings);
/// Every file that the data options may stand for, as an absolute path.
std::vector<std::filesystem::path> data_files(const Settings& settings);

/// Refuses missing required options, and outputs that cannot be written or that are also inputs.
void check_request(const Settings& settings);

/// check_request(), then the command under with_threads(), if it has a "threads" option.
Summary run_command(const Command& command, const Settings& settings, const Context& context = {});

}  // namespace stot
