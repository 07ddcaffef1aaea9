#include "text/row_parser.h"

#include <algorithm>
#include <span>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr Index kTasksPerBlock = 32;

std::string_view trim_line_end(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

class RowParser {
 public:
  RowParser(const InputFile& file, const TextLayout& layout, const std::vector<Index>& columns,
            Dictionary* dictionary)
      : path_(file.path()),
        layout_(layout),
        columns_(columns),
        dictionary_(dictionary),
        width_(layout.columns.size()) {
    for (size_t column = 0; column < width_; ++column) {
      if (layout.columns[column].is_blank) blank_columns_.push_back(column);
    }
    only_numbers_ = dictionary == nullptr && blank_columns_.empty() &&
                    layout.delimiter != layout.decimal_point && 2 * columns.size() >= width_ &&
                    std::all_of(layout.columns.begin(), layout.columns.end(),
                                [](const TextColumn& column) { return column.text_line == 0; });
  }

  void parse(std::span<const Record> records, std::vector<double>& values) const {
    std::vector<std::string_view> cells;
    std::vector<double> numbers(only_numbers_ ? width_ : 0);
    for (const Record& record : records) {
      if (record.line < layout_.first_line) continue;
      if (only_numbers_ &&
          parse_numbers(trim_line_end(record.text), layout_.delimiter, layout_.decimal_point, numbers)) {
        for (const Index column : columns_) values.push_back(numbers[column]);
      } else if (split_row(record, cells)) {
        for (const Index column : columns_) values.push_back(value_of(cells[column], record.line, column));
      } else {
        continue;
      }
      values.push_back(static_cast<double>(record.line));
    }
  }

 private:
  /// False if the record is no row.
  bool split_row(const Record& record, std::vector<std::string_view>& cells) const {
    split_cells(record.text, layout_.delimiter, !layout_.word_vectors, cells);
    if (layout_.word_vectors) {
      join_word(cells);
    } else {
      while (cells.size() > width_ && cells.back().empty()) cells.pop_back();
      if (is_comment(record.text, cells.size(), width_)) return false;
      if (std::all_of(cells.begin(), cells.end(), [](std::string_view cell) { return cell.empty(); }))
        return false;
    }
    if (cells.size() != width_) {
      refuse("{}: line {} has {} values, but the table has {} columns", path_, record.line, cells.size(),
             width_);
    }
    for (const size_t column : blank_columns_) {
      if (cells[column].empty()) continue;
      refuse("{}: line {} has \"{}\" in a column that is empty above it", path_, record.line,
             excerpt(cells[column]));
    }
    for (const Index column : layout_.left_out) {
      if (!parse_number(cells[column], layout_.decimal_point) ||
          std::none_of(cells[column].begin(), cells[column].end(), is_digit))
        continue;
      refuse(
          "{}: {} is ambiguous: it holds words, but line {} has a number there; name the coordinates with "
          "--columns",
          path_, describe_text_column(layout_, column), record.line);
    }
    return true;
  }

  /// Some of GloVe's words, such as ". . .", hold blanks.
  void join_word(std::vector<std::string_view>& cells) const {
    if (cells.size() <= width_) return;
    const auto last = cells.end() - width_;
    if (parse_number(*last)) return;
    cells[0] = {cells[0].data(), last->data() + last->size()};
    cells.erase(cells.begin() + 1, last + 1);
  }

  double value_of(std::string_view cell, Index line, Index column) const {
    if (dictionary_ != nullptr) {
      if (cell.empty()) return kMissing;
      return layout_.word_vectors ? dictionary_->code(cell) : dictionary_->code(unescape(cell));
    }
    if (const std::optional<double> number = parse_number(cell, layout_.decimal_point)) return *number;
    if (is_missing_cell(cell)) return kMissing;
    const bool other_point = parse_number(cell, layout_.decimal_point == '.' ? ',' : '.').has_value();
    refuse("{}: line {}, {}: \"{}\" {}", path_, line, describe_text_column(layout_, column), excerpt(cell),
           other_point ? "is ambiguous: the file mixes decimal points and commas, or separates thousands"
                       : "is not a number");
  }

  const std::string& path_;
  const TextLayout& layout_;
  const std::vector<Index>& columns_;
  Dictionary* dictionary_;
  size_t width_;
  std::vector<size_t> blank_columns_;
  bool only_numbers_ = false;  ///< Rows are expected to be plain numbers, of which most are wanted.
};

bool is_named_total(std::string_view record, char delimiter) {
  constexpr std::string_view kNames[] = {"total", "totals", "grand total", "sum", "all"};
  std::vector<std::string_view> cells;
  split_cells(record, delimiter, true, cells);
  return std::ranges::find_first_of(cells, kNames, equal_ignoring_case) != cells.end();
}

/// Its own cache line, since threads fill neighbouring parts.
struct alignas(64) ParsedPart {
  std::vector<double> values;
  std::exception_ptr error;  ///< Kept, so that the first bad line is the one reported.

  void parse(const RowParser& parser, std::span<const Record> records) {
    values.clear();
    try {
      parser.parse(records, values);
    } catch (const InputError&) {
      error = std::current_exception();
    }
  }
};

}  // namespace

ParsedRows parse_rows(const InputFile& file, const TextLayout& layout, const std::vector<Index>& columns,
                      Dictionary* dictionary, Session& session) {
  ParsedRows parsed{.offset = session.scratch->reserve(0)};
  if (session.purpose == Session::Purpose::shapes) return parsed;
  const RowParser parser(file, layout, columns, dictionary);
  RecordReader reader(file, !layout.word_vectors);
  std::vector<ParsedPart> parts(dictionary != nullptr ? 1 : kTasksPerBlock);
  std::vector<ParsedPart> finished(parts.size());
  const auto keep_finished = [&] {
    for (const ParsedPart& part : finished) {
      if (!columns.empty()) session.scratch->append(part.values.size() * sizeof(double), part.values.data());
      parsed.rows += std::ssize(part.values) / (std::ssize(columns) + 1);
    }
  };
  for (std::span<const Record> records = reader.next(); !records.empty(); records = reader.next()) {
    session.runtime.check_cancelled();
    // One task writes the block before, while the others parse this one.
    parallel_for(std::ssize(parts) + 1, [&](Index task) {
      if (task == 0) return keep_finished();
      const size_t begin = records.size() * (task - 1) / parts.size();
      parts[task - 1].parse(parser, records.subspan(begin, records.size() * task / parts.size() - begin));
    });
    for (const ParsedPart& part : parts) {
      if (part.error) std::rethrow_exception(part.error);
    }
    std::swap(parts, finished);
    const auto last = std::find_if(records.rbegin(), records.rend(), [](const Record& record) {
      return std::ranges::any_of(record.text, is_digit) && !record.text.starts_with("# ");
    });
    if (last != records.rend() && !layout.word_vectors)
      parsed.last_is_named_total = is_named_total(last->text, layout.delimiter);
  }
  keep_finished();
  if (layout.declared_rows && parsed.rows != *layout.declared_rows) {
    refuse("{}: its first line announces {} rows, but it has {}; is it truncated?", file.path(),
           *layout.declared_rows, parsed.rows);
  }
  return parsed;
}

std::string describe_text_column(const TextLayout& layout, Index column) {
  if (layout.names.empty() || layout.names[column].empty())
    return fmt::format("column {} (counting from 0)", column);
  return fmt::format("column \"{}\"", excerpt(layout.names[column]));
}

}  // namespace stot::reading
