#include "text/dialect.h"

#include <algorithm>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

/// In order of preference.
constexpr std::string_view kDelimiters = "\t;|, ";

/// Such as "1,234", which is about a thousand in one country and about one in another.
bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         std::count_if(cell.begin(), cell.end(), is_digit) == cell.size() - 1;
}

/// The cells that use one decimal mark.
struct MarkUse {
  const SampleRow* row = nullptr;
  std::string_view example;
  bool certainly_decimal = false;
};

MarkUse find_mark_use(const std::vector<SampleRow>& rows, char mark) {
  MarkUse use;
  for (const SampleRow& row : rows) {
    for (const std::string_view cell : row.cells) {
      if (cell.find(mark) == std::string_view::npos || !parse_number(cell, mark)) continue;
      if (use.row == nullptr) use = {&row, cell};
      if (!may_group_thousands(cell, mark)) return {&row, cell, true};
    }
  }
  return use;
}

/// A column that holds both "1.234" and "987" may well be counting in thousands.
bool mixes_grouped_and_plain(const std::vector<SampleRow>& rows, const MarkUse& use) {
  const auto& cells = use.row->cells;
  const size_t column = std::find(cells.begin(), cells.end(), use.example) - cells.begin();
  return std::any_of(rows.begin(), rows.end(), [&](const SampleRow& row) {
    return column < row.cells.size() && row.cells[column].size() >= 2 &&
           std::all_of(row.cells[column].begin(), row.cells[column].end(), is_digit);
  });
}

/// No integer is written "05", so "1,05" is one number that its comma has split.
void refuse_split_decimals(const std::vector<SampleRow>& rows, const std::string& path) {
  for (const SampleRow& row : rows) {
    for (size_t i = 1; i < row.cells.size() && row.cells.size() % 2 == 0; i += 2) {
      const std::string_view cell = row.cells[i];
      if (cell.size() < 2 || cell[0] != '0' || !std::all_of(cell.begin(), cell.end(), is_digit)) continue;
      refuse(
          "{}: line {} is ambiguous: the comma in \"{},{}\" may be a decimal mark or a delimiter; save the "
          "table with decimal points, or with a header",
          path, row.line, excerpt(row.cells[i - 1]), excerpt(cell));
    }
  }
}

size_t numeric_length(const std::vector<SampleRow>& rows) {
  size_t length = 0;
  for (const SampleRow& row : rows) {
    if (row.cells.size() < 2 || row.text.starts_with("# ")) continue;
    for (const std::string_view cell : row.cells) length += looks_numeric(cell) ? cell.size() : 0;
  }
  return length;
}

}  // namespace

bool looks_numeric(std::string_view cell) {
  return parse_number(cell) || (parse_number(cell, ',') && cell.front() != ',' && cell.back() != ',');
}

bool resembles_number(std::string_view cell) {
  return looks_numeric(cell) || (std::any_of(cell.begin(), cell.end(), is_digit) &&
                                 std::none_of(cell.begin(), cell.end(), is_letter));
}

bool is_word(std::string_view cell) {
  if (looks_numeric(cell) || is_missing_cell(cell) || cell.starts_with('#')) return false;
  constexpr std::string_view kFullWidthForm = "\xef\xbc";
  if (std::none_of(cell.begin(), cell.end(), is_digit)) return !cell.starts_with(kFullWidthForm);
  return is_letter(cell[0]) && cell.find_first_of(" .,$") == std::string_view::npos;
}

bool has_texts_between_tabs(const std::vector<SampleLine>& lines) {
  std::vector<std::string_view> words;
  const auto is_text_with_blanks = [&](std::string_view cell) {
    split_cells(cell, kBlanks, false, words);
    return words.size() > 1 && !std::ranges::all_of(words, looks_numeric);
  };
  return std::ranges::any_of(split_sample(lines, '\t'), [&](const SampleRow& row) {
    return row.cells.size() > 1 && !row.text.starts_with('#') &&
           std::ranges::any_of(row.cells, looks_numeric) &&
           std::ranges::any_of(row.cells, is_text_with_blanks);
  });
}

char choose_delimiter(const std::vector<SampleLine>& lines) {
  // Titles may hold anything, so a delimiter must also split some of the last lines.
  const auto splits_the_end = [](const std::vector<SampleRow>& rows) {
    const auto last =
        rows.end() - std::min<Index>(std::ssize(rows), std::max<Index>(2, std::ssize(rows) / 2));
    return 2 * std::count_if(last, rows.end(), [](const SampleRow& row) { return row.cells.size() > 1; }) >=
           rows.end() - last;
  };
  char best = ',';
  size_t best_length = 0;
  for (const char delimiter : kDelimiters) {
    if (delimiter == kBlanks && has_texts_between_tabs(lines)) continue;
    const std::vector<SampleRow> rows = split_sample(lines, delimiter);
    const size_t length = numeric_length(rows);
    if (length <= best_length || !splits_the_end(rows)) continue;
    best = delimiter;
    best_length = length;
  }
  if (best_length > 0) return best;
  for (const char delimiter : kDelimiters.substr(0, kDelimiters.find(kBlanks))) {
    const auto has_it = [&](const SampleLine& line) {
      return line.text.find(delimiter) != std::string::npos;
    };
    if (std::all_of(lines.begin(), lines.end(), has_it)) return delimiter;
  }
  return best;
}

std::vector<SampleRow> split_sample(const std::vector<SampleLine>& lines, char delimiter) {
  std::vector<SampleRow> rows;
  for (const SampleLine& line : lines) {
    SampleRow row{line.text, line.line};
    split_cells(line.text, delimiter, true, row.cells);
    if (std::any_of(row.cells.begin(), row.cells.end(),
                    [](std::string_view cell) { return !cell.empty(); })) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

char choose_decimal_point(const std::vector<SampleRow>& rows, char delimiter, bool has_header,
                          const std::string& path) {
  const MarkUse point = find_mark_use(rows, '.');
  const MarkUse comma = find_mark_use(rows, ',');
  if (point.certainly_decimal) return '.';
  if (comma.certainly_decimal) return ',';
  const bool point_is_doubtful =
      point.row != nullptr && delimiter == ';' && mixes_grouped_and_plain(rows, point);
  if (comma.row != nullptr || point_is_doubtful) {
    const MarkUse& use = comma.row != nullptr ? comma : point;
    refuse(
        "{}: line {}: \"{}\" is ambiguous: its mark may be a decimal one or separate thousands; save the "
        "table with commas between columns, decimal points and no thousands separators",
        path, use.row->line, use.example);
  }
  if (delimiter == ',' && !has_header && point.row == nullptr) refuse_split_decimals(rows, path);
  return '.';
}

}  // namespace stot::reading
