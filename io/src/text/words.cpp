#include "text/words.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "storage/refuse.h"

namespace stot::reading {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) text.append(i > 0 ? separator : "").append(words[i]);
  return text;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

std::string utf8(unsigned code_point) {
  const int trailing = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  std::string bytes(
      1, static_cast<char>((trailing == 0 ? 0 : 0xff80U >> trailing) | code_point >> 6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) bytes += static_cast<char>(0x80U | (code_point >> 6 * i & 0x3fU));
  return bytes;
}

std::optional<double> parse_number(std::string_view text, char decimal_point) {
  constexpr std::string_view kMinusSign = "\xe2\x88\x92";
  if (text.starts_with(kMinusSign) && text.size() > kMinusSign.size() && is_digit(text[kMinusSign.size()])) {
    const std::optional<double> magnitude = parse_number(text.substr(kMinusSign.size()), decimal_point);
    return magnitude ? std::optional(-*magnitude) : std::nullopt;
  }
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  double value = 0;
  const char* end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_point);
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

[[gnu::flatten]] bool parse_numbers(std::string_view text, char delimiter, char decimal_point,
                                    std::span<double> numbers) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_point);
  const char* at = text.data();
  const char* end = at + text.size();
  for (double& number : numbers) {
    if (&number != numbers.data() && (at == end || *at++ != delimiter)) return false;
    const auto result = fast_float::from_chars_advanced(at, end, number, options);
    if (result.ec != std::errc()) return false;
    at = result.ptr;
  }
  return at == end;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::string format_number(double value, bool single) {
  return single ? fmt::format("{}", static_cast<float>(value) + 0.0F) : fmt::format("{}", value + 0.0);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string shown(text.substr(0, kLongest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return text.size() > kLongest ? shown + "..." : shown;
}

std::string list_some(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) shown.push_back(excerpt(names[i]));
  if (names.size() > kMostListed)
    return fmt::format("{} and {} more", join(shown, ", "), names.size() - kMostListed);
  return names.empty() ? "nothing" : join(shown, ", ");
}

std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view name,
                                std::string_view owner) {
  for (const bool exact : {true, false}) {
    const auto matches = [&](const std::string& other) {
      return exact ? other == name : equal_ignoring_case(other, name);
    };
    const auto found = std::find_if(names.begin(), names.end(), matches);
    if (found == names.end()) continue;
    if (std::any_of(found + 1, names.end(), matches)) {
      refuse("{}: the name \"{}\" is ambiguous: several columns have it", owner, name);
    }
    return found - names.begin();
  }
  return std::nullopt;
}

}  // namespace stot::reading
