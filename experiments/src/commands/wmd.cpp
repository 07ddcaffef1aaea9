#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include "commands/commands.h"
#include "commands/comparison.h"
#include "commands/selectors.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/use_options.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

constexpr const char* kWmdDescription =
    R"(Measures the word mover's distance: the least mean distance that the words of one document must
travel, as vectors, to become those of another. Here --p is 1 by default.

Documents are a UTF-8 text file with one on each line that is not blank, or a folder with one in
each file. A word that has no vector is tried without the punctuation around it and in lower case,
and is then left out. With one set of documents, they are compared with one another.

Examples:
  stot wmd glove.txt sentences.txt
  stot wmd glove.txt queries.txt articles/ --stop-words stop.txt --nearest 5)";

std::string read_whole_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw InputError(fmt::format("{}: no such file, or it cannot be read", path.string()));
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find('\0') != std::string::npos)
    throw InputError(fmt::format("{} is not UTF-8 text: it holds a zero byte", path.string()));
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;)
    text.replace(at, kNoBreakSpace.size(), kNoBreakSpace.size(), ' ');
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::vector<Document> read_documents(const std::filesystem::path& path) {
  std::vector<Document> documents;
  if (std::filesystem::is_directory(path)) {
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (!entry.is_regular_file() || entry.path().filename().string().starts_with('.')) continue;
      documents.push_back({entry.path().string(), read_whole_text(entry.path())});
    }
    std::sort(documents.begin(), documents.end(),
              [](const Document& a, const Document& b) { return a.name < b.name; });
  } else {
    std::istringstream lines(read_whole_text(path));
    Index number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      if (line.find_first_not_of(" \t\r") != std::string::npos)
        documents.push_back({fmt::format("{}:{}", path.string(), number), line});
    }
  }
  if (documents.empty()) throw InputError(fmt::format("{} holds no document", path.string()));
  return documents;
}

Words words_of_vectors(const Settings& settings, const Runtime& runtime) {
  if (settings.has("labels")) return open_labels(settings, "vectors", "", runtime);
  const auto spec = settings.get<std::string>("vectors");
  if (!spec) throw InputError("vectors in memory need labels: one word per row");
  const Labels labels = read_labels(*spec, make_selectors(settings, ""), runtime);
  Words words;
  for (const Index code : labels.codes) words.push_back(labels.names[code]);
  return words;
}

Summary run_wmd(const Settings& settings, const Context& context) {
  DistanceOptions options = make_distance_options(settings, context);
  if (!options.p && !options.cost && options.kind == "wasserstein") options.p = 1;
  if (!options.p && options.cost && options.cost->name() != Cost().name()) options.p = 1;
  const Runtime& runtime = options.solver.runtime;
  std::vector<std::vector<Document>> lists;
  for (const char* name : {"documents", "corpus"}) {
    if (!settings.has(name)) continue;
    lists.push_back(read_documents(settings.text(name)));
    if (!settings.has("output") || !std::filesystem::is_directory(settings.text(name))) continue;
    std::vector<std::filesystem::path> files;
    for (const Document& document : lists.back()) files.emplace_back(document.name);
    check_output(settings.text("output"), files);
  }
  std::istringstream stop_text(settings.has("stop-words") ? read_whole_text(settings.text("stop-words"))
                                                          : "");
  const Words stop_words(std::istream_iterator<std::string>(stop_text), {});
  context.status("reading the word vectors");
  const std::vector<Groups> groups =
      groups_from_documents(lists, open_input(settings, "vectors", "", runtime),
                            words_of_vectors(settings, runtime), stop_words, runtime);
  return run_comparison(groups.front(), groups.size() > 1 ? &groups.back() : nullptr, settings, context,
                        options);
}

}  // namespace

Command wmd_command() {
  const OptionTable stop_words = {{.name = "stop-words",
                                   .type = OptionType::input,
                                   .help = "A text file of words to leave out",
                                   .group = "Comparison"}};
  return {.name = "wmd",
          .brief = "Measure word mover's distances between documents, or find the nearest",
          .description = kWmdDescription,
          .positionals =
              {data_argument("vectors", "Word vectors; --labels names the words if the file does not"),
               {.name = "documents",
                .type = OptionType::input,
                .help = "A text file or a folder",
                .required = true},
               {.name = "corpus", .type = OptionType::input, .help = "The documents to compare them with"}},
          .options = stop_words + comparison_options() +
                     pick_options(selector_options(), {"columns", "transpose", "rows", "labels"}),
          .run = run_wmd};
}

}  // namespace stot
