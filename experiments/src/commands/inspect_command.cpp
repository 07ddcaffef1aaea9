#include <fmt/format.h>

#include <algorithm>

#include "commands/commands.h"
#include "commands/selectors.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "stot/io/inspect.h"

namespace stot {
namespace {

constexpr const char* kInspectDescription =
    R"(Lists what a file holds, with the argument to pass to other commands for each usable dataset. For one
dataset, or a file that stands for one, it reads every row and reports the size, mean and range.

Examples:
  stot inspect cells.h5ad
  stot inspect cells.h5ad:obsm/X_pca --where cell_type=B
  stot inspect table.csv --columns x,y --json)";

/// Names come from the file, and must not steer the terminal.
std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter != '\n' && std::iscntrl(letter); }, '?');
  return text;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+.,/:=@%").find(char(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string shell_line(Words words) {
  for (std::string& word : words) word = shell_word(word);
  return fmt::format("{}", fmt::join(words, " "));
}

Summary::Item text_or_null(const std::string& text) { return text.empty() ? Summary::Item() : text; }

Summary summarise_entry(const Listing& entry) {
  const bool usable = !entry.arguments.empty();
  Summary summary;
  summary.add("name", entry.name)
      .add("shape", IndexVector(Eigen::Map<const IndexVector>(entry.shape.data(), Index(entry.shape.size()))))
      .add("type", entry.type)
      .add("storage", entry.storage)
      .add("columns", entry.columns)
      .add("arguments", entry.arguments)
      .add("rows", usable ? entry.rows : Summary::Item())
      .add("dimension", usable ? entry.dimension : Summary::Item())
      .add("problem", text_or_null(entry.problem));
  return summary;
}

std::string entry_text(const Listing& entry) {
  std::string text = entry.name.empty() ? "(table)" : entry.name;
  if (!entry.shape.empty()) text += fmt::format("  {}", fmt::join(entry.shape, " x "));
  text += fmt::format("  {}{}{}\n", entry.type, entry.storage.empty() ? "" : ", ", entry.storage);
  if (!entry.columns.empty()) text += "    " + to_text(Summary().add("columns:", entry.columns));
  if (!entry.arguments.empty()) {
    return text + fmt::format("    as {} x {} samples:  {}\n", entry.rows, entry.dimension,
                              shell_line(entry.arguments));
  }
  return entry.problem.empty() ? text : text + fmt::format("    not usable: {}\n", entry.problem);
}

Summary summarise_description(const Description& description) {
  Summary summary;
  summary.add("name", description.name)
      .add("rows", description.rows)
      .add("dimension", description.dimension)
      .add("weighted", description.weighted)
      .add("mean", description.mean)
      .add("lowest", description.lowest)
      .add("highest", description.highest);
  return summary;
}

Summary run_inspect(const Settings& settings, const Context& context) {
  context.status("reading");
  const Inspection inspection =
      inspect(settings.text("file"), make_selectors(settings, ""), make_runtime(settings, context));
  Summary summary = summarise_description(inspection.description.value_or(Description()));
  std::string text = inspection.format + "\n\n";
  std::vector<Summary> entries;
  for (const Listing& entry : inspection.entries) {
    entries.push_back(summarise_entry(entry));
    text += entry_text(entry);
  }
  if (inspection.description) {
    text += "\n" + to_text(summary);
  } else {
    for (auto& item : summary.items) item.second = std::monostate();
    text += "\n" + inspection.problem + "\n";
  }
  summary.add("format", inspection.format)
      .add("entries", std::move(entries))
      .add("problem", text_or_null(inspection.problem));
  summary.text = without_controls(text);
  return summary;
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .brief = "List what a file holds, or describe one dataset",
          .description = kInspectDescription,
          .positionals = {data_argument("file", "FILE or FILE:DATASET")},
          .options = selector_options() + pick_options(runtime_options(), {"threads", "memory"}),
          .run = run_inspect};
}

}  // namespace stot
