#include "runner/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>

#include "stot/core/error.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

constexpr std::string_view kNeedsApostrophe = "=+-@\t\r'";

std::string table_field(const Cell& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr) return cell_text(cell);
  const bool risky = !text->empty() && kNeedsApostrophe.find(text->front()) != std::string_view::npos;
  std::string field = risky ? "\"'" : "\"";
  for (const char letter : *text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::string read_quoted_field(std::istream& stream) {
  std::string text;
  while (stream.peek() == '"') {
    std::string piece;
    stream.get();
    std::getline(stream, piece, '"');
    text += piece;
    if (stream.peek() == '"') text += '"';
  }
  return text.starts_with('\'') ? text.substr(1) : text;
}

Cell read_table_field(std::istream& stream) {
  if (stream.peek() == '"') return read_quoted_field(stream);
  std::string text;
  for (int next = stream.peek(); stream && next != ',' && next != '\n' && next != EOF; next = stream.peek()) {
    if (stream.get() != '\r') text += static_cast<char>(next);
  }
  if (text.empty()) return {};
  double number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? Cell(number) : Cell(text);
}

std::vector<Cell> read_table_line(std::istream& stream) {
  std::vector<Cell> cells;
  do {
    cells.push_back(read_table_field(stream));
  } while (stream.get() == ',');
  return cells;
}

}  // namespace

std::string cell_text(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return fmt::format("{}", *number);
  const auto* text = std::get_if<std::string>(&cell);
  return text != nullptr ? *text : std::string();
}

Row& Row::set(std::string_view column, Cell cell) {
  if (const auto* number = std::get_if<double>(&cell); number != nullptr && std::isnan(*number)) cell = {};
  const auto found = std::ranges::find(cells_, column, &std::pair<std::string, Cell>::first);
  (found != cells_.end() ? *found : cells_.emplace_back(column, Cell())).second = std::move(cell);
  return *this;
}

Row& Row::merge(const Row& other) {
  for (const auto& [column, cell] : other.cells_) set(column, cell);
  return *this;
}

bool Row::has(std::string_view column) const {
  return std::ranges::any_of(cells_, [&](const auto& entry) { return entry.first == column; });
}

const Cell& Row::at(std::string_view column) const {
  static const Cell missing;
  const auto found = std::ranges::find(cells_, column, &std::pair<std::string, Cell>::first);
  return found != cells_.end() ? found->second : missing;
}

double Row::number(std::string_view column) const {
  const auto* held = std::get_if<double>(&at(column));
  return held != nullptr ? *held : std::numeric_limits<double>::quiet_NaN();
}

Rows all_rows(const Table& table) {
  Rows rows;
  for (const Row& row : table) rows.push_back(&row);
  return rows;
}

Words column_names(const Table& table) {
  Words names;
  for (const Row& row : table) {
    for (const auto& [column, cell] : row.cells()) {
      if (std::ranges::find(names, column) == names.end()) names.push_back(column);
    }
  }
  return names;
}

std::vector<Rows> group_rows(const Rows& rows, const Words& columns) {
  std::vector<Rows> groups;
  std::map<Words, std::size_t> places;
  for (const Row* row : rows) {
    Words key;
    for (const std::string& column : columns) key.push_back(row->text(column));
    const auto [place, is_new] = places.try_emplace(std::move(key), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  }
  return groups;
}

std::vector<double> numbers_of(const Rows& rows, std::string_view column) {
  std::vector<double> numbers;
  for (const Row* row : rows) {
    if (const double number = row->number(column); !std::isnan(number)) numbers.push_back(number);
  }
  return numbers;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  std::ranges::sort(values);
  const double rank = share * static_cast<double>(values.size() - 1);
  const double below = values[static_cast<std::size_t>(rank)];
  const double above = values[static_cast<std::size_t>(std::ceil(rank))];
  return below == above || std::isinf(above) ? above : std::lerp(below, above, rank - std::floor(rank));
}

void write_table(const std::filesystem::path& path, const Table& table) {
  const Words columns = column_names(table);
  std::string text = fmt::format("{}\n", fmt::join(columns, ","));
  for (const Row& row : table) {
    for (const std::string& column : columns) {
      text += table_field(row.at(column));
      text += &column == &columns.back() ? '\n' : ',';
    }
  }
  write_file(path, text);
}

Table read_table(const std::filesystem::path& path) {
  std::istringstream stream(read_text_file(path));
  const std::vector<Cell> header = read_table_line(stream);
  Table table;
  while (stream.peek() != EOF) {
    std::vector<Cell> cells = read_table_line(stream);
    if (cells.size() != header.size()) {
      throw InputError(fmt::format("{}: row {} has {} fields, and the header has {}", path.string(),
                                   table.size() + 1, cells.size(), header.size()));
    }
    Row& row = table.emplace_back();
    for (std::size_t k = 0; k < cells.size(); ++k) row.set(cell_text(header[k]), std::move(cells[k]));
  }
  return table;
}

std::string read_text_file(const std::filesystem::path& path) {
  const std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot be read", path.string()));
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

}  // namespace stot
