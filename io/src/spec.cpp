#include "spec.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

bool is_pattern(const std::string& text) { return text.find_first_of("*?[{") != std::string::npos; }

std::vector<std::string> matching_files(const std::string& pattern) {
  struct stat status {};
  if (stat(pattern.c_str(), &status) == 0 || errno == EACCES) return {pattern};
  if (!is_pattern(pattern) && !pattern.starts_with('~')) return {};
  // GLOB_NOMAGIC keeps a name that braces spell out even if it is missing, so that it gets reported.
  const int flags =
      GLOB_NOSORT | GLOB_TILDE | GLOB_BRACE | (pattern.find('{') != std::string::npos ? GLOB_NOMAGIC : 0);
  glob_t matches{};
  std::vector<std::string> files;
  if (glob(pattern.c_str(), flags, nullptr, &matches) == 0) {
    files.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
  const auto exists = [&](const std::string& file) { return stat(file.c_str(), &status) == 0; };
  if (std::none_of(files.begin(), files.end(), exists)) return {};
  std::sort(files.begin(), files.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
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
