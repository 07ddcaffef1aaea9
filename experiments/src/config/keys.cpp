#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "config/config.h"

namespace stot {
namespace {

constexpr std::size_t kLongestNamePart = 40;

bool is_plain_letter(char letter) {
  return static_cast<unsigned char>(letter) < 128 && std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

}  // namespace

OptionTable experiment_options() {
  using enum OptionType;
  return {
      {"title", text, "The report's heading"},
      {"description", text, "The report's opening text"},
      {"output", text, "The output folder"},
      {"folder", text, "Where relative paths start"},
      {"tolerances", list, "The errors to which the report gives time and passes",
       Words{"0.1", "0.01", "0.001"}},
      {"tolerance-of", text, "The trace column that the tolerances refer to", std::string("marginal_error")},
  };
}

OptionTable run_options() {
  using enum OptionType;
  return {
      {"command", text, "The command that a run carries out", std::string("solve")},
      {"seed", integer, "The seed of the first repeat", Index{0}, {}, 0},
      {"repeats", integer, "Runs of each case, with successive seeds", Index{1}, {}, 1},
      {"epsilon-unit",
       text,
       "What epsilon is a multiple of",
       std::string("absolute"),
       {"absolute", "mean", "median"}},
      {"keep-outputs", flag, "Write each run's --output file", false},
      {"trace.density", integer, "Trace points per tenfold work", Index{25}, {}, 1},
      {"trace.measure", flag, "Measure value and marginal error at each trace point", true},
      {"trace.rows", integer, "The held-out rows that stand for an endless source", Index{100000}, {}, 1},
      {"reference.value", real, "The known answer"},
  };
}

OptionTable figure_options() {
  using enum OptionType;
  const Words kinds = {"curves", "points", "speedup",   "heatmap", "winners",
                       "plan",   "cells",  "transform", "scatter"};
  OptionTable table = {
      {"kind", text, "What is drawn", std::string("curves"), kinds},
      {"name", text, "The files' name"},
      {"title", text, "The heading in the figure", std::string()},
      {"caption", text, "The text under the figure in the report", std::string()},
      {"log", text, "The logarithmic axes", {}, {"none", "x", "y", "z", "xy"}},
      {"series", list, "The columns that tell curves apart"},
      {"panels", list, "The columns that tell panels apart"},
      {"columns", integer, "Panels side by side", {}, {}, 1},
      {"shared-axes", flag, "All panels have the same ranges", true},
      {"band", real, "The central share of the repeats that the band covers", 0.8, {}, 0},
      {"baseline", text, "The label of the method that a speed-up is taken against"},
      {"beside", text, "A result column that all methods share, drawn as one more series"},
      {"beside-label", text, "Its text in the legend"},
  };
  for (const std::string axis : {"x", "y", "z"}) {
    table.push_back({axis, text, "The column on this axis"});
    table.push_back({axis + "-label", text, "The axis's text"});
    table.push_back({axis + "-range", list, "The axis's two ends"});
  }
  return table;
}

OptionTable guide_options() {
  using enum OptionType;
  return {{"slope", real, "The slope on the figure's scales"},
          {"level", real, "The height of a horizontal line"},
          {"label", text, "Its text"}};
}

void check_figure(const FigureSpec& figure) {
  const Settings& settings = figure.settings;
  const auto require = [&](bool holds, std::string_view complaint) {
    if (!holds) throw InputError(fmt::format("{}: {}", figure.origin, complaint));
  };
  const std::string& kind = settings.text("kind");
  const bool map = kind == "heatmap" || kind == "winners";
  require(!(map || kind == "points") || (settings.has("x") && settings.has("y")),
          "this figure needs x and y");
  require(kind != "heatmap" || settings.has("z"), "a heat map needs z");
  require(kind != "speedup" || settings.has("baseline"), "a speed-up needs a baseline");
  require(kind == "points" || !settings.has("beside"), "only the kind points takes beside");
  require(settings.real("band") <= 1, "band is a share, at most 1");
  for (const Settings& guide : figure.guides) {
    require(guide.has("slope") != guide.has("level"), "a guide has either a slope or a level");
  }
}

bool FigureSpec::is_picture() const {
  const std::string& kind = settings.text("kind");
  return kind == "plan" || kind == "cells" || kind == "transform" || kind == "scatter";
}

bool Filter::matches(const Row& row) const {
  return std::ranges::all_of(conditions, [&](const Entry& condition) {
    const auto* listed = std::get_if<Words>(&condition.value);
    const Words allowed = listed != nullptr ? *listed : Words{to_text(condition.value)};
    return std::ranges::find(allowed, row.text(column_name(condition.key))) != allowed.end();
  });
}

std::string column_name(std::string_view key) {
  std::string name(key);
  std::ranges::replace_if(
      name, [](char letter) { return !is_plain_letter(letter); }, '_');
  return name;
}

std::string file_name_for(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    if (name.size() == kLongestNamePart) break;
    const bool after_word = !name.empty() && is_plain_letter(name.back());
    if (is_plain_letter(letter)) {
      name += static_cast<char>(std::tolower(letter));
    } else if (after_word) {
      name += letter == '.' && std::isdigit(name.back()) != 0 ? '.' : '-';
    }
  }
  if (!name.empty() && !is_plain_letter(name.back())) name.pop_back();
  return name.empty() ? "x" : name;
}

void apply_entry(Settings& settings, std::string_view option, const Entry& entry) {
  if (settings.find(option) == nullptr) refuse_key(entry, option_names(settings.table()));
  try {
    settings.set(option, entry.value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: key '{}': {}", entry.origin, entry.key, error.what()));
  }
}

void refuse_key(const Entry& entry, const Words& valid) {
  throw InputError(fmt::format("{}: unknown key '{}'; did you mean '{}'?", entry.origin, entry.key,
                               nearest_name(entry.key, valid)));
}

Words option_names(const OptionTable& table, std::string_view prefix) {
  Words names;
  for (const OptionSpec& option : table) names.push_back(std::string(prefix) + option.name);
  return names;
}

std::string anchor_path(const std::string& spec, const std::filesystem::path& folder) {
  return spec.starts_with('@') ? spec : (folder / spec).string();
}

std::string anchor_if_present(const std::string& spec, const std::filesystem::path& folder) {
  std::error_code ignored;
  const std::string file = spec.substr(0, spec.find(':'));
  const bool present =
      file.find_first_of("*?") != std::string::npos || is_regular_file(folder / file, ignored);
  return present ? anchor_path(spec, folder) : spec;
}

}  // namespace stot
