#include "spec.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

bool is_pattern(const std::string& text) { return text.find_first_of("*?[{") != std::string::npos; }

bool names_a_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 || errno == EACCES;
}

std::vector<std::string> glob_files(const std::string& pattern) {
  glob_t matches{};
  std::vector<std::string> files;
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &matches) == 0) {
    files.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
  std::sort(files.begin(), files.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

/// What "a,b" or "08..12" between braces stands for.
std::vector<std::string> brace_choices(std::string_view text) {
  constexpr std::int64_t kMostChoices = 1 << 20;
  const size_t dots = text.find("..");
  const std::optional<std::int64_t> first = parse_integer(text.substr(0, dots));
  const auto last = dots != std::string_view::npos ? parse_integer(text.substr(dots + 2)) : std::nullopt;
  std::vector<std::string> choices;
  if (first && last && *last - *first < kMostChoices) {
    for (std::int64_t i = *first; i <= *last; ++i) choices.push_back(fmt::format("{:0{}}", i, dots));
  } else {
    for (const std::string_view choice : split(text, ',')) choices.emplace_back(choice);
  }
  return choices;
}

/// Braces spell out shards that must all exist, so a missing one stays in the list, to be reported.
std::vector<std::string> matching_files(const std::string& pattern) {
  if (names_a_file(pattern)) return {pattern};
  const size_t open = pattern.find('{');
  const size_t close = pattern.find('}', open);
  if (close == std::string::npos) return glob_files(pattern);
  std::vector<std::string> files;
  for (const std::string& choice : brace_choices(pattern.substr(open + 1, close - open - 1))) {
    const std::string spelt = pattern.substr(0, open) + choice + pattern.substr(close + 1);
    const std::vector<std::string> found = matching_files(spelt);
    files.insert(files.end(), found.begin(), found.end());
    if (found.empty()) files.push_back(spelt);
  }
  return std::any_of(files.begin(), files.end(), names_a_file) ? files : std::vector<std::string>{};
}

}  // namespace

std::optional<Spec> Spec::find(const std::string& text) {
  for (size_t end = text.size(); end != std::string::npos && end > 0; end = text.rfind(':', end - 1)) {
    std::vector<std::string> files = matching_files(text.substr(0, end));
    if (!files.empty()) return Spec{text, std::move(files), text.substr(std::min(end + 1, text.size()))};
  }
  return std::nullopt;
}

Spec Spec::require(const std::string& text) {
  if (std::optional<Spec> spec = find(text)) return *spec;
  const std::string file = text.substr(0, text.rfind(':'));
  refuse("{}: {}", file, is_pattern(file) ? "no file matches this pattern" : "no such file");
}

}  // namespace stot::reading
