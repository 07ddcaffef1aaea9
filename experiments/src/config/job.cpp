#include <fmt/format.h>

#include <algorithm>

#include "config/study.h"
#include "stot/core/random.h"
#include "stot/experiments/generators.h"
#include "stot/experiments/inputs.h"

namespace stot {
namespace {

constexpr std::string_view kAllData = "data.";

const Command& command_of(const Entries& entries) {
  const auto last = std::find_if(entries.rbegin(), entries.rend(),
                                 [](const Entry& entry) { return entry.key == "command"; });
  if (last == entries.rend()) return find_command("solve");
  OptionSpec option{"command"};
  for (const Command& command : commands()) {
    if (command.name != "run" && command.name != "plot") option.choices.push_back(command.name);
  }
  Settings checked({option});
  apply_entry(checked, "command", *last);
  return find_command(checked.text("command"));
}

bool is_selector(const std::string& option) {
  return std::ranges::any_of(selector_options(), [&](const OptionSpec& selector) {
    return option == selector.name || option.ends_with("-" + selector.name);
  });
}

/// Sorts a run's entries into a Job.
class JobBuilder {
 public:
  JobBuilder(const Run& run, const Config& config)
      : run_(run),
        config_(config),
        command_(command_of(run.entries)),
        job_{&command_, command_.blank_settings(), Settings(run_options())} {}

  Job build() {
    for (const Entry& entry : run_.entries) {
      if (!entry.key.starts_with(kAllData)) continue;
      for (const OptionSpec& positional : command_.positionals) {
        if (positional.type == OptionType::data)
          set_data_key(positional.name, entry.key.substr(kAllData.size()), entry);
      }
    }
    for (const Entry& entry : run_.entries) {
      if (!entry.key.starts_with(kAllData) && !entry.key.starts_with("reference.")) set_key(entry);
      if (entry.key == "reference.value") apply_entry(job_.own, entry.key, entry);
    }
    job_.seed = job_.own.integer("seed") + run_.repeat;
    if (job_.settings.find("seed") != nullptr) job_.settings.set("seed", job_.seed);
    for (DataSpec& data : job_.data) finish_data(data);
    return std::move(job_);
  }

 private:
  [[noreturn]] void refuse(const Entry& entry) const {
    Words valid = option_names(job_.settings.table() + run_options() + experiment_options());
    valid.insert(valid.end(), {"methods", "sweep", "figures", "skip", "presets", "reference"});
    for (const OptionSpec& option : command_.positionals + OptionTable{{"data", OptionType::data}}) {
      if (option.type != OptionType::data) continue;
      const Words keys =
          option_names(data_options() + selector_options() + OptionTable{{"file"}}, option.name + ".");
      valid.insert(valid.end(), keys.begin(), keys.end());
    }
    // A misspelt table is better matched by its name than by one of its keys.
    const std::string table = entry.key.substr(0, entry.key.find('.'));
    const bool known =
        std::ranges::any_of(valid, [&](const std::string& name) { return name.starts_with(table + "."); });
    if (known) refuse_key(entry, valid);
    for (std::string& name : valid) name = name.substr(0, name.find('.'));
    if (std::ranges::find(valid, table) != valid.end()) {
      throw InputError(fmt::format("{}: key '{}' has no place here", entry.origin, entry.key));
    }
    refuse_key({table, {}, entry.origin}, valid);
  }

  void set_key(const Entry& entry) {
    const std::size_t dot = entry.key.find('.');
    const OptionSpec* option = job_.settings.find(entry.key.substr(0, dot));
    if (job_.own.find(entry.key) != nullptr) {
      apply_entry(job_.own, entry.key, entry);
    } else if (option == nullptr || (dot != std::string::npos && option->type != OptionType::data)) {
      refuse(entry);
    } else if (dot == std::string::npos) {
      set_option(*option, entry);
    } else {
      set_data_key(option->name, entry.key.substr(dot + 1), entry);
    }
  }

  void set_option(const OptionSpec& option, Entry entry) {
    if (option.type == OptionType::output || option.type == OptionType::folder) {
      throw InputError(
          fmt::format("{}: all runs would write the same '{}'; keep-outputs = true gives each a file",
                      entry.origin, entry.key));
    }
    auto* path = std::get_if<std::string>(&entry.value);
    if (path != nullptr && is_selector(option.name)) {
      if (option.type == OptionType::data) *path = anchor_if_present(*path, config_.folder);
    } else if (path != nullptr && (option.type == OptionType::data || option.type == OptionType::input)) {
      *path = anchor_path(*path, config_.folder);
    }
    apply_entry(job_.settings, option.name, entry);
  }

  void set_data_key(const std::string& option, const std::string& key, const Entry& entry) {
    auto data = std::ranges::find(job_.data, option, &DataSpec::option);
    if (data == job_.data.end()) {
      data =
          job_.data.insert(data, {option, selector_prefix(job_.settings, option), Settings(data_options())});
    }
    origins_[option] = entry.origin;
    const OptionSpec* selector = is_selector(key) ? job_.settings.find(data->prefix + key) : nullptr;
    // `rows` is a count or a selector's range, whichever was given last.
    const bool is_range = key == "rows" && std::holds_alternative<std::string>(entry.value);
    if (key == "rows" && selector != nullptr) {
      job_.settings.set(selector->name, {});
      data->settings.set(key, {});
    }
    if (key == "file") {
      set_option(job_.settings.spec(option), entry);
    } else if (data->settings.find(key) != nullptr && !is_range) {
      apply_entry(data->settings, key, entry);
    } else if (selector != nullptr) {
      set_option(*selector, entry);
    } else {
      refuse(entry);
    }
  }

  void finish_data(DataSpec& data) {
    Settings& settings = data.settings;
    if (job_.settings.has(data.option)) {
      const std::string rows = data.prefix + "rows";
      if (settings.has("rows") && job_.settings.find(rows) != nullptr) {
        job_.settings.set(rows, fmt::format("0:{}", settings.integer("rows")));
      }
      return;
    }
    if (!settings.given().contains("generate")) {
      throw InputError(fmt::format("{}: '{}' needs a file or generate", origins_[data.option], data.option));
    }
    data.generated = true;
    const auto draw_seed = [&](Index seed, const char* purpose) {
      return static_cast<Index>(stream_key(stream_key(seed, data.option.c_str()), purpose) >> 33U);
    };
    const bool endless = !settings.has("rows");
    if (!settings.given().contains("seed")) {
      if (!settings.given().contains("layout-seed")) {
        data.varies_with_repeat = settings.flag("fresh-layout");
        settings.set("layout-seed",
                     draw_seed(data.varies_with_repeat ? job_.seed : job_.own.integer("seed"), "layout"));
      }
      // A reference that shared its samples with a run would share its error too.
      settings.set("seed", draw_seed(job_.seed, endless && run_.is_reference ? "reference" : "rows"));
      data.varies_with_repeat |= !endless;
    }
  }

  const Run& run_;
  const Config& config_;
  const Command& command_;
  Job job_;
  std::map<std::string, std::string> origins_;
};

}  // namespace

OptionTable data_options() {
  using enum OptionType;
  OptionTable table = generator_options();
  std::ranges::find(table, "kind", &OptionSpec::name)->name = "generate";
  return table +
         OptionTable{
             {"fresh-layout", flag, "Each repeat has a mixture of its own", false},
             {"stream", flag, "Write the generated rows to an HDF5 file and read them from there", false},
             {"lab", flag, "Convert sRGB rows in [0, 1] to CIE-Lab", false},
             {"bin-width", list, "Replace the rows by the occupied bins of a histogram"},
         };
}

Job make_job(const Run& run, const Config& config) { return JobBuilder(run, config).build(); }

std::string describe_settings(const Settings& settings, std::string_view prefix) {
  std::string text;
  for (const auto& [name, value] : settings.given()) {
    if (name != "repeats" && name != "command") text += fmt::format(" {}{}={}", prefix, name, to_text(value));
  }
  return text;
}

std::string Job::describe() const {
  Settings unseeded = own;
  unseeded.set("seed", {});
  std::string text = command->name + describe_settings(settings) + describe_settings(unseeded);
  for (const DataSpec& spec : data) text += describe_settings(spec.settings, spec.option + ".");
  return text;
}

std::string selector_prefix(const Settings& settings, const std::string& option) {
  return settings.find(option + "-rows") != nullptr ? option + "-" : "";
}

}  // namespace stot
