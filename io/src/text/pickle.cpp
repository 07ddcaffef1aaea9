#include "text/pickle.h"

#include <charconv>
#include <map>

#include "text/words.h"

namespace stot::reading {
namespace {

/// Python's raw-unicode-escape: Latin-1, with \uXXXX and \UXXXXXXXX for the rest.
std::string decode_pickled_text(std::string_view raw) {
  std::string text;
  while (!raw.empty()) {
    const size_t digits = raw.starts_with("\\u") ? 4 : raw.starts_with("\\U") ? 8 : 0;
    const bool escaped = digits > 0 && raw.size() >= digits + 2;
    unsigned code = static_cast<unsigned char>(raw[0]);
    if (escaped) std::from_chars(raw.data() + 2, raw.data() + 2 + digits, code, 16);
    text += utf8(code);
    raw.remove_prefix(escaped ? digits + 2 : 1);
  }
  return text;
}

}  // namespace

std::vector<std::string> pickled_names(std::string_view pickle) {
  constexpr size_t kLongestName = 4096;
  std::vector<std::string> names;
  std::vector<size_t> marks;
  size_t list_start = 0;  // A tuple that began before the latest list holds that list, and is not flat.
  std::map<std::string_view, std::string> memo;
  while (!pickle.empty()) {
    const char opcode = pickle[0];
    pickle.remove_prefix(1);
    std::string_view argument;
    if (std::string_view("VSILFpg").find(opcode) != std::string_view::npos) {
      argument = pickle.substr(0, pickle.find('\n'));
      pickle.remove_prefix(std::min(pickle.size(), argument.size() + 1));
    }
    if (opcode == '.') return names;
    if (opcode == '(') {
      marks.push_back(names.size());
    } else if (opcode == 'l' && !marks.empty()) {
      marks.pop_back();
      list_start = names.size();
    } else if (opcode == 't' && !marks.empty()) {
      if (marks.back() >= list_start && marks.back() < names.size()) {
        const std::string joined = join({names.begin() + marks.back(), names.end()}, "/");
        names.resize(marks.back());
        names.push_back(joined);
      }
      marks.pop_back();
    } else if (opcode == 'V') {
      names.push_back(decode_pickled_text(argument));
    } else if (opcode == 'S' && argument.size() >= 2) {
      names.emplace_back(argument.substr(1, argument.size() - 2));
    } else if (opcode == 'I' || opcode == 'L' || opcode == 'F') {
      names.emplace_back(argument.substr(0, argument.find('L')));
    } else if (opcode == 'g') {
      names.push_back(memo[argument]);
    } else if (opcode == 'p') {
      if (!names.empty()) memo[argument] = names.back();
    } else if (opcode != 'a') {
      return {};
    }
    if (!names.empty() && names.back().size() > kLongestName) return {};
  }
  return {};
}

}  // namespace stot::reading
