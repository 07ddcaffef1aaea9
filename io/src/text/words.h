#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stot::reading {

inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
inline char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& words, std::string_view separator);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string utf8(unsigned code_point);

/// The whole text as a number, in any locale.
std::optional<double> parse_number(std::string_view text, char decimal_point = '.');
/// True if the text is exactly that many numbers between single delimiters. Faster than splitting it first.
bool parse_numbers(std::string_view text, char delimiter, char decimal_point, std::span<double> numbers);
/// Takes "1e6" too.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The shortest text that reads back as the number, which was a float32 if `single`.
std::string format_number(double value, bool single = false);

/// A file's text for a message: shortened, and without control characters.
std::string excerpt(std::string_view text);
/// "a, b, c and 40 more".
std::string list_some(const std::vector<std::string>& names);

/// The position of `name`, whose letter case matters only if it must. An ambiguous name is refused.
std::optional<size_t> find_name(const std::vector<std::string>& names, std::string_view name,
                                std::string_view owner);

}  // namespace stot::reading
