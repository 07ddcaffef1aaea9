#include "help.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace stot::cli {
namespace {

constexpr size_t kHelpWidth = 100;
constexpr size_t kHelpIndent = 34;

std::string in_capitals(std::string name) {
  for (char& letter : name)
    letter = letter == '-' ? '_' : char(std::toupper(static_cast<unsigned char>(letter)));
  return name;
}

std::string placeholder_of(const OptionSpec& spec) {
  if (!spec.placeholder.empty()) return spec.placeholder;
  switch (spec.type) {
    case OptionType::flag:
      return "";
    case OptionType::integer:
      return "N";
    case OptionType::real:
      return spec.choices.empty() ? "X" : fmt::format("X|{}", fmt::join(spec.choices, "|"));
    case OptionType::bytes:
      return "SIZE";
    case OptionType::list:
      return "A[,B...]";
    case OptionType::data:
      return "FILE:DATASET";
    case OptionType::input:
    case OptionType::output:
      return "FILE";
    case OptionType::folder:
      return "DIR";
    default:
      return spec.choices.empty() ? "TEXT" : "NAME";
  }
}

std::string explanation_of(const OptionSpec& spec) {
  std::string text = spec.help;
  if (spec.type == OptionType::text && !spec.choices.empty()) {
    text += fmt::format(". One of {}", fmt::join(spec.choices, ", "));
  }
  if (spec.type != OptionType::flag && !std::holds_alternative<std::monostate>(spec.fallback)) {
    text += fmt::format(" (default: {})", to_text(spec.fallback));
  }
  return text;
}

/// A term with its explanation wrapped beside it.
std::string help_row(const std::string& term, const std::string& explanation) {
  std::string text;
  std::string line = "  " + term;
  bool has_words = line.size() + 2 > kHelpIndent;
  bool must_break = has_words;
  std::istringstream words(explanation);
  for (std::string word; words >> word; must_break = false) {
    if (must_break || (has_words && line.size() + 1 + word.size() > kHelpWidth)) {
      text += std::exchange(line, "") + "\n";
    }
    line.resize(std::max(line.size() + 1, kHelpIndent), ' ');
    line += word;
    has_words = true;
  }
  return text + line + "\n";
}

std::string options_help(const OptionTable& options) {
  Words groups;
  for (const OptionSpec& spec : options) {
    if (std::ranges::find(groups, spec.group) == groups.end()) groups.push_back(spec.group);
  }
  std::string text;
  for (const std::string& group : groups) {
    text += fmt::format("\n{}:\n", group.empty() ? "Options" : group);
    for (const OptionSpec& spec : options) {
      if (spec.group != group) continue;
      text += help_row(fmt::format("--{} {}", spec.name, placeholder_of(spec)),
                       explanation_of(spec) + (spec.required ? " (required)" : ""));
    }
  }
  return text;
}

}  // namespace

OptionTable output_options() {
  return grouped("Printing",
                 {{.name = "json", .type = OptionType::flag, .help = "Print the result as one JSON object"},
                  {.name = "quiet", .type = OptionType::flag, .help = "Print no progress and no remarks"}});
}

std::string overview() {
  std::string text =
      "stot: optimal transport at a scale where the cost matrix cannot exist\n\n"
      "Usage: stot COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const Command& command : commands()) text += fmt::format("  {:<11} {}\n", command.name, command.brief);
  return text + R"(
To try it:
  stot generate --kind mixture --rows 1e5 --dimension 8 --output source.h5
  stot generate --kind mixture --rows 1000 --dimension 8 --seed 1 --output target.h5
  stot solve source.h5 target.h5 --epsilon auto --output result.h5

`stot COMMAND --help` explains a command, with examples. `stot --version` prints the version.
)";
}

std::string help_for(const Command& command) {
  std::string usage = "Usage: stot " + command.name;
  std::string arguments;
  for (const OptionSpec& spec : command.positionals) {
    usage += " " + in_capitals(spec.name);
    arguments += help_row(in_capitals(spec.name), explanation_of(spec));
  }
  return fmt::format("{} [OPTIONS]\n\n{}\n{}{}{}", usage, command.description,
                     arguments.empty() ? "" : "\nArguments:\n", arguments,
                     options_help(command.options + output_options()));
}

}  // namespace stot::cli
