#include <algorithm>

#include "storage/refuse.h"
#include "text/dialect.h"
#include "text/text_table.h"
#include "text/words.h"

// CSV, TSV and columns between blanks. Titles and comments may precede the header, which is optional.

namespace stot::reading {
namespace {

bool has_number(const SampleRow& row) {
  return std::any_of(row.cells.begin(), row.cells.end(), looks_numeric);
}

size_t filled_width(const SampleRow& row) {
  size_t width = row.cells.size();
  while (width > 0 && row.cells[width - 1].empty()) --width;
  return width;
}

std::string describe_delimiter(char delimiter) {
  static const std::map<char, std::string> kNames = {
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}, {kBlanks, "blanks"}};
  return kNames.at(delimiter);
}

/// Tells a table's layout from its first lines, and refuses what could be read in two ways.
class LayoutFinder {
 public:
  explicit LayoutFinder(const InputFile& file) : path_(file.path()), lines_(sample_lines(file, true)) {
    if (lines_.empty()) refuse("{}: the file is empty", path_);
    // Excel's way to name the delimiter.
    const std::string_view first = lines_[0].text;
    const bool is_told = first.starts_with("sep=") && first.size() > 4 && first.find_first_of(",;|\t") == 4;
    const char told = is_told ? first[4] : '\0';
    if (is_told) lines_.erase(lines_.begin());
    layout_.delimiter = is_told ? told : choose_delimiter(lines_);
    rows_ = split_sample(lines_, layout_.delimiter);
    if (rows_.empty()) refuse("{}: the table is empty", path_);
  }

  TextLayout find() {
    layout_.format = "text table";
    find_width();
    const std::vector<SampleRow> comments = take_comments();
    find_numeric_columns();
    const size_t start = find_first_data_row();
    if (start > 0) take_header(start);
    if (start == 0 && !comments.empty()) take_commented_header(comments);
    rows_.erase(rows_.begin(), rows_.begin() + start);
    if (layout_.names.empty()) take_numbered_header();
    layout_.first_line = rows_.front().line;
    if (std::find(numeric_.begin(), numeric_.end(), true) == numeric_.end()) take_doubtful_header();
    layout_.decimal_point = choose_decimal_point(rows_, layout_.delimiter, !layout_.names.empty(), path_);
    describe_columns();
    layout_.description = fmt::format("{}, {}{}", describe_delimiter(layout_.delimiter),
                                      layout_.names.empty() ? "no header" : "header",
                                      layout_.decimal_point == ',' ? ", decimal commas" : "");
    return std::move(layout_);
  }

 private:
  /// The commonest number of cells, among rows with numbers if there are any.
  void find_width() {
    const auto counts = [](const SampleRow& row) { return has_number(row) && !row.text.starts_with("# "); };
    const bool any = std::any_of(rows_.begin(), rows_.end(), counts);
    std::map<size_t, Index> votes;
    for (const SampleRow& row : rows_) {
      if (any && !counts(row)) continue;
      const size_t width = row.cells.size();
      if (++votes[width] > votes[width_] || (votes[width] == votes[width_] && width > width_)) width_ = width;
    }
    // Delimiters at the end of every line add no column.
    size_t filled = 1;
    for (const SampleRow& row : rows_)
      filled = std::max(filled, row.cells.size() == width_ ? filled_width(row) : 0);
    width_ = std::min(width_, filled);
    for (SampleRow& row : rows_)
      row.cells.resize(std::max(filled_width(row), std::min(width_, row.cells.size())));
  }

  std::vector<SampleRow> take_comments() {
    std::vector<SampleRow> comments;
    std::erase_if(rows_, [&](const SampleRow& row) {
      if (!is_comment(row.text, row.cells.size(), width_)) return false;
      comments.push_back(row);
      return true;
    });
    if (rows_.empty()) refuse("{}: holds nothing but comments", path_);
    return comments;
  }

  void find_numeric_columns() {
    std::vector<Index> lead(width_);
    std::vector<bool> seen(width_);
    for (const SampleRow& row : rows_) {
      if (row.cells.size() != width_ || !has_number(row)) continue;
      for (size_t i = 0; i < width_; ++i) {
        if (is_missing_cell(row.cells[i])) continue;
        seen[i] = true;
        lead[i] += looks_numeric(row.cells[i]) ? 1 : -1;
      }
    }
    for (size_t i = 0; i < width_; ++i) numeric_.push_back(seen[i] && lead[i] >= 0);
  }

  /// How many cells of numeric columns are numbers, and how many are other text.
  std::pair<size_t, size_t> numbers_and_texts(const SampleRow& row) const {
    std::pair<size_t, size_t> counts;
    for (size_t i = 0; i < std::min(width_, row.cells.size()); ++i) {
      if (numeric_[i] && !is_missing_cell(row.cells[i]))
        ++(looks_numeric(row.cells[i]) ? counts.first : counts.second);
    }
    return counts;
  }

  size_t find_first_data_row() const {
    const auto start = std::find_if(rows_.begin(), rows_.end(), [&](const SampleRow& row) {
      const bool is_padded_title =
          width_ > 1 && filled_width(row) == 1 && !is_missing_cell(row.cells[0]) && !has_number(row);
      return row.cells.size() == width_ && numbers_and_texts(row).second == 0 && !is_padded_title;
    });
    return start == rows_.end() ? 0 : start - rows_.begin();
  }

  /// The line above the data is a header or a title, unless it is a damaged row.
  void take_header(size_t start) {
    const SampleRow& above = rows_[start - 1];
    const size_t cells = above.cells.size();
    const bool is_title =
        (filled_width(above) == 1 && width_ > 1) || (layout_.delimiter == kBlanks && cells != width_);
    for (size_t i = 0; i < start; ++i) {
      const SampleRow& row = rows_[i];
      const size_t numbers = std::count_if(row.cells.begin(), row.cells.end(), looks_numeric);
      const bool could_be_row =
          i + 1 == start ? !is_title && numbers_and_texts(row).first > 0 : 2 * numbers > width_;
      const bool is_all_values =
          numbers == filled_width(row) ||
          std::count_if(row.cells.begin(), row.cells.end(), resembles_number) == width_;
      if (is_all_values || could_be_row || (i + 1 == start && 2 * numbers > cells)) refuse_row(row);
    }
    // R leaves out the name of the column of row names.
    const bool omits_index = cells + 1 == width_ && !has_number(above) && looks_like_row_names(start);
    if (is_title && !(omits_index && cells > 1)) return refuse_if_split_by_commas(above, start);
    if (cells != width_ && !omits_index) {
      refuse("{}: is ambiguous: line {} has {} names, but line {} has {} values", path_, above.line, cells,
             rows_[start].line, width_);
    }
    if (omits_index) layout_.names.emplace_back();
    for (const std::string_view name : above.cells) layout_.names.push_back(unescape(name));
    if (layout_.names[0].starts_with('#') && width_ > 1) layout_.names[0].erase(0, 1);
  }

  [[noreturn]] void refuse_row(const SampleRow& row) const {
    if (row.cells.size() != width_) {
      refuse("{}: line {} has {} values, but the table has {} columns", path_, row.line, row.cells.size(),
             width_);
    }
    size_t text = 0;
    while (text + 1 < width_ &&
           (!numeric_[text] || looks_numeric(row.cells[text]) || is_missing_cell(row.cells[text])))
      ++text;
    refuse(
        "{}: line {} is ambiguous: it has numbers like a row, but \"{}\" is not a number; if it is the "
        "header, give its columns names that are not numbers",
        path_, row.line, excerpt(row.cells[text]));
  }

  /// "x" above "1,5" is a header above a decimal comma as likely as a title above two columns.
  void refuse_if_split_by_commas(const SampleRow& above, size_t start) const {
    const auto is_split_decimal = [](const SampleRow& row) {
      return parse_number(trim(row.text), ',').has_value();
    };
    if (layout_.delimiter != ',' || above.cells.size() > 1 ||
        !std::all_of(rows_.begin() + start, rows_.end(), is_split_decimal))
      return;
    refuse(
        "{}: is ambiguous: line {} has one name, so the comma in \"{}\" may be a decimal mark; save the "
        "table with decimal points",
        path_, above.line, excerpt(rows_[start].text));
  }

  bool looks_like_row_names(size_t start) const { return !numeric_[0] || rows_[start].text.starts_with('"'); }

  /// NumPy writes its header as a comment.
  void take_commented_header(const std::vector<SampleRow>& comments) {
    const auto after = std::find_if(comments.begin(), comments.end(),
                                    [&](const SampleRow& row) { return row.line > rows_[0].line; });
    if (after == comments.begin()) return;
    std::vector<std::string_view> cells;
    split_cells(std::prev(after)->text.substr(1), layout_.delimiter, true, cells);
    if (cells.size() == width_ && std::none_of(cells.begin(), cells.end(), looks_numeric))
      layout_.names.assign(cells.begin(), cells.end());
  }

  /// True if the cells from `first` on count up in ones.
  static bool counts_up(const SampleRow& row, size_t first) {
    const std::optional<Index> origin =
        first < row.cells.size() ? parse_integer(row.cells[first]) : std::nullopt;
    for (size_t i = first; origin && i < row.cells.size(); ++i) {
      if (row.cells[i] != std::to_string(*origin + static_cast<Index>(i - first))) return false;
    }
    return origin.has_value();
  }

  /// pandas names columns 0, 1, 2, ... by default, and people name them by years.
  void take_numbered_header() {
    if (rows_.size() < 2) return;
    const SampleRow& top = rows_[0];
    const size_t first = top.cells[0].empty() || !numeric_[0] ? 1 : 0;
    if (top.cells.size() != width_ || !counts_up(top, first) || (first == 0 && top.cells[0] != "0")) return;
    size_t fractions = 0;
    for (const SampleRow& row : rows_) {
      for (size_t i = first; i < row.cells.size(); ++i)
        fractions += row.cells[i].find_first_of(".,eE") != std::string_view::npos;
    }
    const bool has_unnamed_index = top.cells[0].empty() && !rows_[1].cells[0].empty();
    const bool rest_are_floats = fractions >= 6 && fractions == (rows_.size() - 1) * (width_ - first);
    if (has_unnamed_index || (rest_are_floats && top.cells[first] == "0")) {
      layout_.names.assign(top.cells.begin(), top.cells.end());
      rows_.erase(rows_.begin());
    } else if ((width_ >= 4 || (rest_are_floats && width_ > first + 1)) && !counts_up(rows_[1], first)) {
      refuse(
          "{}: line {} is ambiguous: \"{}\" may be a row or a header that numbers the columns; give the "
          "table a header of names",
          path_, top.line, excerpt(top.text));
    }
  }

  void take_doubtful_header() {
    if (!layout_.names.empty() || rows_[0].cells.size() != width_) return;
    for (const std::string_view name : rows_[0].cells) layout_.names.push_back(unescape(name));
    layout_.doubtful_header_line = rows_[0].line;
    layout_.first_line = rows_[0].line + 1;
    rows_.erase(rows_.begin());
  }

  void describe_columns() {
    const auto is_unnamed = [&](size_t i) { return layout_.names.empty() || layout_.names[i].empty(); };
    layout_.columns.resize(width_);
    for (size_t i = 0; i < width_; ++i) {
      TextColumn& column = layout_.columns[i];
      column.is_blank = is_unnamed(i);
      bool only_words = true;
      for (const SampleRow& row : rows_) {
        if (row.cells.size() != width_) continue;
        column.is_blank = column.is_blank && row.cells[i].empty();
        if (is_missing_cell(row.cells[i])) continue;
        only_words = only_words && is_word(row.cells[i]);
        if (column.text_line > 0 || looks_numeric(row.cells[i])) continue;
        column.text = row.cells[i];
        column.text_line = row.line;
      }
      column.holds_words = only_words && column.text_line > 0;
    }
    // The first column holds row names if the header leaves it unnamed, as pandas and R do.
    layout_.columns[0].is_index =
        width_ > 1 && !layout_.names.empty() && (is_unnamed(0) || layout_.names[0] == "Unnamed: 0");
  }

  const std::string& path_;
  std::vector<SampleLine> lines_;
  std::vector<SampleRow> rows_;
  size_t width_ = 0;
  std::vector<bool> numeric_;
  TextLayout layout_;
};

std::unique_ptr<Container> open_delimited(const InputFilePtr& file, const SessionPtr& session) {
  if (file->text_at(0, 4096).find('\0') != std::string::npos) return nullptr;
  return text_container(file, LayoutFinder(*file).find(), session);
}

}  // namespace

Format delimited_format() { return {Format::Evidence::last_resort, open_delimited}; }

}  // namespace stot::reading
