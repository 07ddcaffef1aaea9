#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "stot/experiments/command.h"

namespace stot {

/// One execution of a command.
struct Run {
  std::string name;  ///< Unique, and safe as a file name.
  Row coordinates;   ///< What sets it apart: label, swept keys, repeat and seed.
  Entries entries;
  Index repeat = 0;
  bool is_reference = false;
  std::optional<std::size_t> reference;  ///< Its place in Study::runs.
};

/// A config spelled out.
struct Study {
  Config config;
  std::vector<Run> runs;  ///< A reference comes before the runs that use it.

  /// The columns that tell cases apart: the sweep's, and "label" if the config has methods.
  Words case_columns() const;
};

/// Checks every run's keys, so that no fault of the config waits for its run.
Study make_study(Config config);

/// How one data option of a command is made.
struct DataSpec {
  std::string option;
  std::string prefix;  ///< Of its selectors.
  Settings settings;   ///< Of data_options().
  bool generated = false;
  bool varies_with_repeat = false;
};

/// generator_options(), with `generate` for `kind`, and what is done to the rows afterwards.
OptionTable data_options();

/// A run's entries, checked and sorted by who reads them.
struct Job {
  const Command* command = nullptr;
  Settings settings;  ///< The command's, without generated data.
  Settings own;       ///< Of run_options().
  std::vector<DataSpec> data;
  Index seed = 0;

  bool is_solve() const { return command->name == "solve"; }
  /// Equal for jobs that do the same, as long as their files stay as they are.
  std::string describe() const;
};

Job make_job(const Run& run, const Config& config);

/// "key=value ..." for all that was set.
std::string describe_settings(const Settings& settings, std::string_view prefix = {});

/// What precedes the names of a data option's selectors: "source-", or nothing.
std::string selector_prefix(const Settings& settings, const std::string& option);

}  // namespace stot
