#include "arguments.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "help.h"
#include "stot/core/error.h"

namespace stot::cli {
namespace {

void declare_option(CLI::App& app, const OptionSpec& spec, const std::string& name) {
  CLI::Option* option =
      spec.type == OptionType::flag ? app.add_flag(name) : app.add_option(name)->type_size(1);
  if (spec.type == OptionType::repeated) option->take_all();
}

void refuse_extras(const Command& command, const Settings& settings, const Words& extras) {
  for (const std::string& extra : extras) {
    if (extra == "--") continue;
    if (!extra.starts_with('-') || extra == "-") {
      throw InputError(
          fmt::format("'{}' is one argument too many for {}; quote a glob of shards, and see "
                      "`stot {} --help`",
                      extra, command.name, command.name));
    }
    const std::string typed = extra.substr(0, extra.find('='));
    Words names;
    for (const OptionSpec& spec : settings.table()) {
      if (!Settings(command.positionals).find(spec.name)) names.push_back(spec.name);
    }
    throw InputError(fmt::format("unknown option {}; did you mean --{}?", typed,
                                 nearest_name(typed.substr(typed.starts_with("--") ? 2 : 1), names)));
  }
}

std::optional<Invocation> parse_command(const Command& command, int argc, const char* const* argv) {
  CLI::App app;
  app.allow_extras();
  for (const OptionSpec& spec : command.positionals) declare_option(app, spec, spec.name);
  const OptionTable options = command.options + output_options();
  for (const OptionSpec& spec : options) {
    declare_option(app, spec, (spec.name == "output" ? "-o,--" : "--") + spec.name);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", help_for(command));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see `stot {} --help`", error.what(), command.name));
  }

  Settings all(command.positionals + options);
  refuse_extras(command, all, app.remaining());
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() == 0) continue;
    const OptionSpec& spec = all.spec(option->get_single_name());
    if (spec.type == OptionType::repeated) {
      all.set(spec.name, option->results());
    } else {
      all.parse(spec.name, option->results().back());
    }
  }
  Invocation invocation{&command, command.blank_settings(), all.flag("json"), all.flag("quiet")};
  for (const auto& [name, value] : all.given()) {
    if (invocation.settings.find(name) != nullptr) invocation.settings.set(name, value);
  }
  return invocation;
}

}  // namespace

std::optional<Invocation> parse_arguments(int argc, const char* const* argv) {
  if (argc < 2) throw InputError("a command is required\n\n" + overview());
  const std::string_view first = argv[1];
  if (first == "--version" || first == "version") {
    fmt::print("stot {}\n", version());
  } else if (first == "--help" || first == "-h" || first == "help") {
    fmt::print("{}", argc > 2 ? help_for(find_command(argv[2])) : overview());
  } else if (first.starts_with('-')) {
    throw InputError(fmt::format("the command comes first, as in `stot solve A B {}`", first));
  } else {
    return parse_command(find_command(first), argc - 1, argv + 1);
  }
  return std::nullopt;
}

}  // namespace stot::cli
