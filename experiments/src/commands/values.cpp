#include "commands/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "stot/core/error.h"

namespace stot {
namespace {

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<Index> as_whole_number(double number) {
  if (number != std::floor(number) || std::abs(number) >= 0x1p63) return std::nullopt;
  return static_cast<Index>(number);
}

/// "512M", "1.5G", "2GiB" and "800mb" all count in powers of 1024.
std::optional<Index> parse_byte_count(std::string text) {
  for (char& letter : text) letter = char(std::toupper(static_cast<unsigned char>(letter)));
  if (text.ends_with('B')) text.resize(text.size() - (text.ends_with("IB") ? 2 : 1));
  const size_t unit = text.empty() ? std::string::npos : std::string_view("KMGT").find(text.back());
  if (unit != std::string::npos) text.pop_back();
  if (text.ends_with(' ')) text.pop_back();
  const std::optional<double> number = parse_real(text);
  if (!number) return std::nullopt;
  return as_whole_number(std::ceil(std::ldexp(*number, unit == std::string::npos ? 0 : 10 * int(unit + 1))));
}

Words split_at_commas(std::string_view text) {
  Words words;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::string expectation_of(const OptionSpec& spec) {
  switch (spec.type) {
    case OptionType::flag:
      return "true or false";
    case OptionType::integer:
      return "a whole number";
    case OptionType::real:
      return spec.choices.empty() ? "a number"
                                  : fmt::format("a number or {}", fmt::join(spec.choices, " or "));
    case OptionType::bytes:
      return "a size such as 512M or 4G";
    case OptionType::text:
      return spec.choices.empty() ? "text" : fmt::format("one of {}", fmt::join(spec.choices, ", "));
    case OptionType::list:
    case OptionType::repeated:
      return "a list";
    case OptionType::data:
      return "FILE or FILE:DATASET";
    default:
      return "a path";
  }
}

[[noreturn]] void refuse_value(const OptionSpec& spec, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  std::string message = fmt::format("{} must be {}, not {}", spec.name, expectation_of(spec),
                                    text != nullptr ? "'" + *text + "'" : to_text(value));
  if (text != nullptr && spec.type == OptionType::text && !spec.choices.empty()) {
    message += fmt::format("; did you mean '{}'?", nearest_name(*text, spec.choices));
  }
  throw InputError(message);
}

template <class Number>
Number within_range(const OptionSpec& spec, Number number) {
  const auto real = static_cast<double>(number);
  if (!std::isfinite(real)) throw InputError(fmt::format("{} must be finite, not {}", spec.name, number));
  if (spec.minimum && real < *spec.minimum) {
    const std::string rule =
        *spec.minimum == 0 ? "not be negative" : fmt::format("be at least {}", *spec.minimum);
    throw InputError(fmt::format("{} must {}, but is {}", spec.name, rule, number));
  }
  if (spec.maximum && real > *spec.maximum) {
    throw InputError(fmt::format("{} must be at most {}, but is {}", spec.name, *spec.maximum, number));
  }
  return number;
}

std::optional<Index> whole_number_in(const Value& value) {
  if (const auto* integer = std::get_if<Index>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return as_whole_number(*real);
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_real(std::string_view text) { return parse_whole_text<double>(text); }

Value fit_to_option(const OptionSpec& spec, Value value) {
  const auto* text = std::get_if<std::string>(&value);
  const bool is_number = std::holds_alternative<Index>(value) || std::holds_alternative<double>(value);
  const bool is_choice =
      text != nullptr && std::find(spec.choices.begin(), spec.choices.end(), *text) != spec.choices.end();
  switch (spec.type) {
    case OptionType::flag:
      if (std::holds_alternative<bool>(value)) return value;
      break;
    case OptionType::integer:
    case OptionType::bytes: {
      const bool with_unit = spec.type == OptionType::bytes && text != nullptr;
      if (const auto whole = with_unit ? parse_byte_count(*text) : whole_number_in(value)) {
        return within_range(spec, *whole);
      }
      break;
    }
    case OptionType::real:
      if (const auto* integer = std::get_if<Index>(&value)) return within_range(spec, double(*integer));
      if (const auto* real = std::get_if<double>(&value)) return within_range(spec, *real);
      if (is_choice) return value;
      break;
    case OptionType::text:
      if (text != nullptr && (spec.choices.empty() || is_choice)) return value;
      break;
    case OptionType::list:
    case OptionType::repeated:
      if (std::holds_alternative<Words>(value)) return value;
      if (text != nullptr) return spec.type == OptionType::list ? split_at_commas(*text) : Words{*text};
      if (is_number) return Words{to_text(value)};
      break;
    case OptionType::data:
      if (std::holds_alternative<SourcePtr>(value) || std::holds_alternative<Words>(value)) return value;
      [[fallthrough]];
    default:
      if (text != nullptr && !text->empty()) return value;
  }
  refuse_value(spec, value);
}

Value value_from_text(const OptionSpec& spec, std::string_view text) {
  if (spec.type == OptionType::flag && (text == "true" || text == "false")) return text == "true";
  if (spec.type == OptionType::integer || spec.type == OptionType::real) {
    if (const auto integer = parse_whole_text<Index>(text)) return *integer;
    if (const auto real = parse_real(text)) return *real;
  }
  return std::string(text);
}

std::string to_text(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "none";
        } else if constexpr (std::is_same_v<T, Words>) {
          return fmt::format("{}", fmt::join(held, ","));
        } else if constexpr (std::is_same_v<T, SourcePtr>) {
          return "an array";
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

}  // namespace stot
