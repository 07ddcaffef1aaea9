#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "config/config.h"
#include "stot/experiments/command.h"

namespace stot {
namespace {

constexpr std::uintmax_t kLargestConfigBytes = std::uintmax_t{1} << 20;
constexpr Index kMostKeyParts = 16;
constexpr Index kMostDotsInARow = 500;

std::string origin_of(const toml::source_region& source) {
  if (source.path == nullptr) return "the config";
  return source.path->starts_with("--set ") ? *source.path
                                            : fmt::format("{}:{}", *source.path, source.begin.line);
}

[[noreturn]] void refuse_node(const toml::node& node, std::string_view complaint) {
  throw InputError(fmt::format("{}: {}", origin_of(node.source()), complaint));
}

std::string hyphenated(std::string_view key) {
  std::string name(key);
  std::ranges::replace(name, '_', '-');
  return name;
}

// Merging. Nodes are moved and never copied, since a copy forgets its line.

void merge_tables(toml::table& into, toml::table& from, Index depth = 0);

void normalise_keys(toml::table& table, Index depth) {
  toml::table spelled = std::move(table);
  table = toml::table();
  merge_tables(table, spelled, depth);
}

/// Puts `node` at a dotted key. Tables merge, a number picks from an array, and anything else is replaced.
void put_node(toml::table& into, std::string_view key, toml::node& node, Index depth) {
  if (depth > kMostKeyParts) refuse_node(node, fmt::format("keys nest at most {} deep", kMostKeyParts));
  const std::size_t dot = key.find('.');
  const std::string head = hyphenated(key.substr(0, dot));
  if (dot == std::string_view::npos && !node.is_table()) {
    node.visit([&](auto& concrete) { into.insert_or_assign(head, std::move(concrete)); });
    return;
  }
  toml::table* parent = into.get_as<toml::table>(head);
  std::string_view rest = dot == std::string_view::npos ? "" : key.substr(dot + 1);
  if (toml::array* list = into.get_as<toml::array>(head); list != nullptr && !rest.empty()) {
    for (std::size_t k = 0; k < list->size() && parent == nullptr; ++k) {
      const std::string prefix = fmt::format("{}.", k + 1);
      if (!rest.starts_with(prefix)) continue;
      parent = list->get_as<toml::table>(k);
      rest.remove_prefix(prefix.size());
    }
    if (parent == nullptr) {
      refuse_node(node,
                  fmt::format("pick one of the {} tables of '{}' as in {}.1.KEY", list->size(), head, head));
    }
    normalise_keys(*parent, depth + 1);
  }
  if (parent == nullptr) parent = into.insert_or_assign(head, toml::table()).first->second.as_table();
  if (rest.empty()) {
    merge_tables(*parent, *node.as_table(), depth + 1);
  } else {
    put_node(*parent, rest, node, depth + 1);
  }
}

void merge_tables(toml::table& into, toml::table& from, Index depth) {
  for (auto&& [key, node] : from) put_node(into, key.str(), node, depth);
}

toml::table parse_config_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) throw InputError(fmt::format("{}: {}", path.string(), error.message()));
  if (bytes > kLargestConfigBytes)
    throw InputError(fmt::format("{}: a config is at most 1 MB", path.string()));
  const std::string text = read_text_file(path);
  // The parser limits the nesting of values, but not the parts of a key.
  Index dots = 0;
  for (const char letter : text) {
    dots = letter == '\n' || letter == ',' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots > kMostDotsInARow)
      throw InputError(fmt::format("{}: keys nest at most {} deep", path.string(), kMostKeyParts));
  }
  try {
    toml::table root = toml::parse(text, path.string());
    normalise_keys(root, 0);
    return root;
  } catch (const toml::parse_error& fault) {
    throw InputError(fmt::format("{}: {}", origin_of(fault.source()), fault.description()));
  }
}

void apply_presets(toml::table& root, const Words& chosen) {
  toml::table presets;
  if (toml::table* given = root.get_as<toml::table>("presets")) {
    presets = std::move(*given);
    root.erase("presets");
  }
  for (const std::string& name : chosen) {
    toml::table* preset = presets.get_as<toml::table>(hyphenated(name));
    if (preset == nullptr) {
      Words names;
      for (const auto& [key, node] : presets) names.emplace_back(key.str());
      throw InputError(fmt::format("no preset '{}'; the config has {}", name,
                                   names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "))));
    }
    merge_tables(root, *preset);
    preset->clear();
  }
}

bool takes_a_path(std::string_view key) {
  const std::string_view last = key.substr(key.rfind('.') + 1);
  return last == "file" || std::ranges::any_of(commands(), [&](const Command& command) {
           const Settings settings = command.blank_settings();
           const OptionSpec* option = settings.find(last);
           return option != nullptr &&
                  (option->type == OptionType::data || option->type == OptionType::input);
         });
}

/// The number of rows that a config would have generated is no reason to cut short a file given in their
/// place.
void take_whole_file(toml::table& root, const std::string& input) {
  const auto key = [&](const char* name) {
    return root[input][name] ? root[input][name] : root["data"][name];
  };
  if (key("generate") && key("rows").is_number() &&
      !origin_of(key("rows").node()->source()).starts_with("--set ")) {
    toml::value<std::string> all(":");
    put_node(root, input + ".rows", all, 0);
  }
}

void apply_override(toml::table& root, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string origin = "--set " + assignment;
  if (equals == std::string::npos || equals == 0) throw InputError(origin + ": expected KEY=VALUE");
  const std::string key = hyphenated(assignment.substr(0, equals));
  const std::string text = assignment.substr(equals + 1);
  toml::table holder;
  try {
    holder = toml::parse("value = " + text, origin);
  } catch (const toml::parse_error&) {
    // A shell has taken the quotes off text.
    holder = toml::parse("value = ''", origin);
    holder["value"].ref<std::string>() = text;
  }
  if (auto* spec = holder.get_as<std::string>("value"); spec != nullptr && takes_a_path(key)) {
    *spec = anchor_if_present(spec->get(), std::filesystem::current_path());
  }
  if (key.ends_with(".file")) take_whole_file(root, key.substr(0, key.rfind('.')));
  // Setting a swept key narrows the sweep to that value.
  const bool swept = root.at_path("sweep." + key).is_array();
  if (swept && !holder["value"].is_array()) {
    toml::array& values = *root.at_path("sweep." + key).as_array();
    values.clear();
    holder["value"].visit([&](auto& concrete) { values.push_back(std::move(concrete)); });
  } else {
    put_node(root, swept ? "sweep." + key : key, *holder.get("value"), 0);
  }
}

// From the tree to a Config.

Value value_of(const toml::node& node, std::string_view key) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return Index{whole->get()};
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  const toml::array* list = node.as_array();
  if (list == nullptr) refuse_node(node, fmt::format("key '{}' takes text, numbers, true or false", key));
  Words words;
  for (const toml::node& element : *list) {
    // The key may be a misspelt table, which its reader will say.
    words.push_back(element.is_table() ? "{...}" : to_text(value_of(element, key)));
  }
  return words;
}

void flatten_node(const toml::node& node, const std::string& key, Entries& entries) {
  const toml::table* table = node.as_table();
  if (table == nullptr) {
    entries.push_back({key, value_of(node, key), origin_of(node.source())});
  } else if (table->empty() && key == "reference") {
    entries.push_back({"reference.method", std::string("auto"), origin_of(node.source())});
  } else {
    for (const auto& [name, child] : *table) {
      flatten_node(child, (key.empty() ? "" : key + ".") + hyphenated(name.str()), entries);
    }
  }
}

Entries entries_of(const toml::node& node, const std::string& key = "") {
  Entries entries;
  flatten_node(node, key, entries);
  return entries;
}

const toml::array& array_of(const toml::node& node, std::string_view key, bool of_tables) {
  const toml::array* list = node.as_array();
  if (list != nullptr && (of_tables ? list->empty() || list->is_array_of_tables() : !list->empty()))
    return *list;
  const toml::table* table = node.as_table();
  refuse_node(table != nullptr && !table->empty() ? table->cbegin()->second : node,
              of_tables ? fmt::format("'{0}' must be a list of tables, as in [[{0}]]", key)
                        : fmt::format("'{}' must be a list of one or more values", key));
}

Cell cell_of(const Value& value) {
  if (const auto* whole = std::get_if<Index>(&value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return to_text(value);
}

/// A plain value sets `key`. A table sets its own keys, and may have a label.
SweepCase read_case(const toml::node& node, const std::string& key) {
  SweepCase result{.entries = entries_of(node, node.is_table() ? "" : key)};
  const auto label = std::ranges::find(result.entries, "label", &Entry::key);
  if (label != result.entries.end()) {
    result.label = cell_of(label->value);
    result.entries.erase(label);
  } else if (result.entries.size() == 1) {
    result.label = cell_of(result.entries.front().value);
  } else {
    Words parts;
    for (const Entry& entry : result.entries) parts.push_back(entry.key + "=" + to_text(entry.value));
    result.label = fmt::format("{}", fmt::join(parts, ", "));
  }
  return result;
}

SweepAxis read_axis(const toml::node& node, const std::string& key, std::string column) {
  SweepAxis axis{.column = std::move(column)};
  for (const toml::node& element : array_of(node, key, false)) {
    SweepCase next = read_case(element, key == "methods" ? "method" : key);
    if (std::ranges::find(axis.cases, next.label, &SweepCase::label) != axis.cases.end()) {
      refuse_node(element, fmt::format("'{}' has '{}' twice", key, cell_text(next.label)));
    }
    axis.cases.push_back(std::move(next));
  }
  return axis;
}

void read_sweep(const toml::table& table, const std::string& prefix, std::vector<SweepAxis>& axes) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (node.is_table()) {
      read_sweep(*node.as_table(), key + ".", axes);
    } else if (key == "label" || key == "run" || key == "repeat" || key == "status") {
      refuse_node(node, fmt::format("a sweep cannot be called '{}', which every run has as a column", key));
    } else {
      axes.push_back(read_axis(node, key, column_name(key)));
    }
  }
}

FigureSpec read_figure(const toml::node& node) {
  FigureSpec figure{.settings = Settings(figure_options()), .origin = origin_of(node.source())};
  for (const Entry& entry : entries_of(node)) {
    if (entry.key.starts_with("where.")) {
      figure.where.conditions.push_back({entry.key.substr(6), entry.value, entry.origin});
    } else if (figure.settings.find(entry.key) != nullptr) {
      apply_entry(figure.settings, entry.key, entry);
    } else if (entry.key != "guides") {
      refuse_key(entry, option_names(figure_options() + OptionTable{{"guides"}, {"where"}}));
    }
  }
  if (const toml::node* guides = node.as_table()->get("guides")) {
    for (const toml::node& guide : array_of(*guides, "figures.guides", true)) {
      Settings& settings = figure.guides.emplace_back(guide_options());
      for (const Entry& entry : entries_of(guide)) apply_entry(settings, entry.key, entry);
    }
  }
  check_figure(figure);
  return figure;
}

void read_top_level(const std::string& key, const toml::node& node, Config& config) {
  if (key == "methods") {
    config.methods = read_axis(node, key, "label");
  } else if (key == "sweep") {
    if (!node.is_table()) refuse_node(node, "'sweep' must be a table, as in [sweep]");
    read_sweep(*node.as_table(), "", config.sweep);
  } else if (key == "figures") {
    for (const toml::node& figure : array_of(node, key, true)) config.figures.push_back(read_figure(figure));
  } else if (key == "skip") {
    for (const toml::node& filter : array_of(node, key, true)) config.skipped.push_back({entries_of(filter)});
  } else {
    for (Entry& entry : entries_of(node, key)) {
      if (config.experiment.find(entry.key) != nullptr) {
        apply_entry(config.experiment, entry.key, entry);
        config.origins[entry.key] = entry.origin;
      } else {
        config.base.push_back(std::move(entry));
      }
    }
  }
}

}  // namespace

Config read_config(const std::filesystem::path& path, const Words& presets, const Words& overrides) {
  toml::table root = parse_config_file(path);
  apply_presets(root, presets);
  for (const std::string& assignment : overrides) apply_override(root, assignment);

  Config config{.experiment = Settings(experiment_options()), .methods = {"label", {SweepCase()}}};
  for (const auto& [key, node] : root) read_top_level(std::string(key.str()), node, config);
  config.folder = weakly_canonical(absolute(path).parent_path() /
                                   config.experiment.get<std::string>("folder").value_or("."));
  if (!config.experiment.has("title")) config.experiment.set("title", path.stem().string());

  root.insert_or_assign("folder", config.folder.string());
  root.insert_or_assign("title", config.experiment.text("title"));
  std::ostringstream text;
  text << root << '\n';
  config.resolved = text.str();
  return config;
}

}  // namespace stot
