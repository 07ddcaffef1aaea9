#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "stot/experiments/settings.h"

namespace stot {

/// std::monostate is a missing value. Numbers are never NaN.
using Cell = std::variant<std::monostate, double, std::string>;

/// Numbers in their shortest form that reads back exactly.
std::string cell_text(const Cell& cell);

/// One observation: cells by column name, in order.
class Row {
 public:
  /// Adds or replaces. NaN becomes a missing value.
  Row& set(std::string_view column, Cell cell);
  /// Sets all cells of another row.
  Row& merge(const Row& other);

  bool has(std::string_view column) const;
  /// Missing if there is no such column.
  const Cell& at(std::string_view column) const;
  /// NaN unless the cell is a number.
  double number(std::string_view column) const;
  std::string text(std::string_view column) const { return cell_text(at(column)); }

  const std::vector<std::pair<std::string, Cell>>& cells() const { return cells_; }

 private:
  std::vector<std::pair<std::string, Cell>> cells_;
};

using Table = std::vector<Row>;
/// Some rows of a table.
using Rows = std::vector<const Row*>;

Rows all_rows(const Table& table);
/// In order of first appearance.
Words column_names(const Table& table);
/// The rows that agree in `columns`, group by group in order of first appearance.
std::vector<Rows> group_rows(const Rows& rows, const Words& columns);
/// The numbers in a column, without the missing ones.
std::vector<double> numbers_of(const Rows& rows, std::string_view column);
/// Interpolated between the two nearest ranks. NaN if there are no values.
double quantile(std::vector<double> values, double share);

/// Text is quoted, and gets a leading apostrophe if a spreadsheet would take it for a formula.
void write_table(const std::filesystem::path& path, const Table& table);
/// Reads what write_table() wrote.
Table read_table(const std::filesystem::path& path);

std::string read_text_file(const std::filesystem::path& path);

}  // namespace stot
