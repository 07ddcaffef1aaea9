#include <fmt/format.h>

#include "commands/selectors.h"
#include "stot/core/error.h"
#include "stot/experiments/command.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

using Paths = std::vector<std::filesystem::path>;

void add_data_files(const Settings& settings, const std::string& name, const std::string& spec,
                    Paths& files) {
  files.emplace_back(spec);
  for (size_t colon = spec.find(':'); colon != std::string::npos; colon = spec.find(':', colon + 1)) {
    files.emplace_back(spec.substr(0, colon));
  }
  const std::string prefix = settings.find(name + "-columns") != nullptr ? name + "-" : "";
  try {
    const Paths behind = input_files(spec, make_selectors(settings, prefix));
    files.insert(files.end(), behind.begin(), behind.end());
  } catch (const InputError&) {
    // It names a column or an endless source, or else opening it reports the fault in its context.
  }
}

}  // namespace

Paths files_read(const Settings& settings) {
  Paths files = data_files(settings);
  for (const auto& [name, value] : settings.given()) {
    if (settings.spec(name).type == OptionType::input) files.emplace_back(settings.text(name));
  }
  return files;
}

Paths data_files(const Settings& settings) {
  Paths files;
  for (const auto& [name, value] : settings.given()) {
    const auto* spec = std::get_if<std::string>(&value);
    if (spec != nullptr && settings.spec(name).type == OptionType::data)
      add_data_files(settings, name, *spec, files);
  }
  for (std::filesystem::path& file : files) file = std::filesystem::current_path() / file;
  return files;
}

void check_request(const Settings& settings) {
  for (const OptionSpec& option : settings.table()) {
    if (option.required && !settings.has(option.name))
      throw InputError(fmt::format("{} is required", option.name));
  }
  std::map<std::filesystem::path, std::string> outputs;
  for (const OptionSpec& option : settings.table()) {
    if (option.type != OptionType::output || !settings.has(option.name)) continue;
    const std::filesystem::path path = settings.text(option.name);
    check_output(path);
    if (std::filesystem::exists(path)) check_output(path, files_read(settings));
    // Permissions do not tell all: only making a file does.
    const OutputFile trial(path);
    const auto [other, is_new] = outputs.emplace(weakly_canonical(absolute(path)), option.name);
    if (!is_new) {
      throw InputError(
          fmt::format("{}: {} and {} must be different files", path.string(), other->second, option.name));
    }
  }
}

Summary run_command(const Command& command, const Settings& settings, const Context& context) {
  check_request(settings);
  Summary summary;
  with_threads(int(settings.get<Index>("threads").value_or(0)),
               [&] { summary = command.run(settings, context); });
  return summary;
}

}  // namespace stot
