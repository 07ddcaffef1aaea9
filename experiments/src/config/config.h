#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runner/table.h"
#include "stot/core/error.h"
#include "stot/experiments/settings.h"

namespace stot {

/// One key of a config. Tables are flattened into dotted keys, with '-' between words.
struct Entry {
  std::string key;
  Value value;
  std::string origin;  ///< For messages: "FILE:LINE", or the --set that gave it.
};

/// Later entries override earlier ones.
using Entries = std::vector<Entry>;

/// One of the things that a sweep compares.
struct SweepCase {
  Cell label;
  Entries entries;
};

struct SweepAxis {
  std::string column;
  std::vector<SweepCase> cases;
};

/// Holds for a row if each entry's column has one of the entry's values.
struct Filter {
  Entries conditions;

  bool matches(const Row& row) const;
};

struct FigureSpec {
  Settings settings;  ///< Of figure_options().
  Filter where;
  std::vector<Settings> guides;  ///< Of guide_options().
  std::string origin;

  /// True if each panel shows the arrays of one run.
  bool is_picture() const;
};

/// A config as it was written, with its presets and overrides applied.
struct Config {
  Settings experiment;                         ///< Of experiment_options().
  std::map<std::string, std::string> origins;  ///< Of the keys of `experiment` that were given.
  std::filesystem::path folder;                ///< Where relative paths start.
  Entries base;                                ///< What all runs share.
  std::vector<SweepAxis> sweep;
  SweepAxis methods;  ///< At least one case. Its column is "label".
  std::vector<Filter> skipped;
  std::vector<FigureSpec> figures;
  std::string resolved;  ///< TOML that reads back as this config, from any folder.
};

/// Each of `overrides` is "KEY=VALUE". Every fault is an InputError that names its line.
Config read_config(const std::filesystem::path& path, const Words& presets = {}, const Words& overrides = {});

/// title, description, output and the like: what a config says once.
OptionTable experiment_options();
/// command, seed, repeats and the like: what a run has beside its command's options.
OptionTable run_options();
OptionTable figure_options();
OptionTable guide_options();

/// Refuses figure settings that contradict each other.
void check_figure(const FigureSpec& figure);

/// "source.max-rows" as a column: "source_max_rows".
std::string column_name(std::string_view key);
/// A file name of ASCII letters, digits, dots and hyphens that recalls the text.
std::string file_name_for(std::string_view text);

/// Sets an option from an entry, whose origin and key a fault then names.
void apply_entry(Settings& settings, std::string_view option, const Entry& entry);
/// An InputError that proposes the nearest of `valid`.
[[noreturn]] void refuse_key(const Entry& entry, const Words& valid);
Words option_names(const OptionTable& table, std::string_view prefix = {});

/// "FILE[:DATASET]" with FILE taken from `folder`.
std::string anchor_path(const std::string& spec, const std::filesystem::path& folder);
/// The same for text that may also be a column's name: it changes only if it names a file or a glob there.
std::string anchor_if_present(const std::string& spec, const std::filesystem::path& folder);

}  // namespace stot
