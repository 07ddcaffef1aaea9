#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plot/figures.h"

namespace stot {

std::string short_text(const Cell& cell, int digits) {
  const auto* number = std::get_if<double>(&cell);
  if (number == nullptr) return cell_text(cell);
  const double size = std::abs(*number);
  if (size >= std::pow(10.0, digits) - 0.5 && size < 1e5) return fmt::format("{:.0f}", *number);
  std::string text = fmt::format("{:.{}e}", *number, digits - 1);
  if (!std::isfinite(size) || size == 0 || (size >= 1e-4 && size < 1e5))
    return fmt::format("{:.{}g}", *number, digits);
  const std::size_t mark = text.find('e');
  const std::size_t kept = text.find_last_not_of('0', mark - 1);
  return fmt::format("{}e{}", text.substr(0, text[kept] == '.' ? kept : kept + 1),
                     std::stoi(text.substr(mark + 1)));
}

std::string column_title(const std::string& column) {
  static const std::map<std::string, std::string> usual = {
      {"epsilon", "ε"},
      {"smooth", "σ"},
      {"source_rows", "n"},
      {"target_rows", "m"},
      {"data_rows", "n"},
      {"data_dimension", "d"},
      {"data_weight_sigma", "σ of the log weights"},
      {"label", "method"},
      {"peak_memory", "peak memory (MiB)"},
      {"potential_error", "relative error of the potential"}};
  if (const auto found = usual.find(column); found != usual.end()) return found->second;
  std::string title = column;
  std::ranges::replace(title, '_', ' ');
  return title;
}

Index place_in(Words& names, const std::string& name) {
  const Index place = std::ranges::find(names, name) - names.begin();
  if (place == std::ssize(names)) names.push_back(name);
  return place;
}

Words categories_of(const Rows& rows, const std::string& column) {
  Words names;
  for (const Row* row : rows) place_in(names, short_text(row->at(column), 6));
  return names;
}

std::string describe_case(const Row& row, const Words& columns) {
  Words parts;
  for (const std::string& column : columns) {
    const std::string text = short_text(row.at(column), 6);
    const bool speaks_for_itself =
        std::holds_alternative<std::string>(row.at(column)) && text != "true" && text != "false";
    parts.push_back(speaks_for_itself ? text : fmt::format("{} = {}", column_title(column), text));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace stot
