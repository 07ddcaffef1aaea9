#include "text/text_table.h"

#include <algorithm>
#include <cmath>

#include "storage/refuse.h"
#include "tables/selection.h"
#include "text/row_parser.h"
#include "text/words.h"

namespace stot::reading {
namespace {

/// True if in some column the last value is the sum of the others, up to a spreadsheet's rounding.
bool ends_in_sums(const Table& table) {
  const Index others = table.rows() - 1;
  if (others < 2) return false;
  std::vector<double> sums(table.width());
  for (Index first = 0; first < others; first += table.rows_per_piece()) {
    const std::vector<double> values =
        table.read_vector(first, std::min(table.rows_per_piece(), others - first));
    for (size_t i = 0; i < values.size(); ++i) sums[i % sums.size()] += values[i];
  }
  const auto differs = [](double sum, double last) { return !(std::abs(sum - last) < 1e-2 * std::abs(sum)); };
  return !std::ranges::equal(sums, table.read_vector(others, 1), differs);
}

/// Parsed rows, which messages name by their lines.
class ParsedTable final : public TableView {
 public:
  ParsedTable(TablePtr values, std::shared_ptr<const Bytes> bytes, Index offset, bool rows_are_lines,
              bool ends_in_totals)
      : TableView(std::move(values)),
        bytes_(std::move(bytes)),
        offset_(offset),
        rows_are_lines_(rows_are_lines),
        ends_in_totals_(ends_in_totals) {
    info_.missing = "an empty or NA cell";
    info_.converted = true;
  }

  void read(Index first, Index count, double* out) const override {
    if (ends_in_totals_ && (!rows_are_lines_ || first + count == rows())) {
      refuse("{}: its last row holds the totals of the others, and is no sample; remove it{}", info_.name,
             rows_are_lines_ ? ", or leave it out with --rows 0:-1" : "");
    }
    base_->read(first, count, out);
  }

  std::string describe_row(Index row) const override {
    if (!rows_are_lines_) return base_->describe_row(row);
    double line = 0;
    bytes_->read(offset_ + (row * (width() + 1) + width()) * sizeof line, sizeof line, &line);
    return fmt::format("{} in line {}", base_->describe_row(row), static_cast<Index>(line));
  }

 private:
  std::shared_ptr<const Bytes> bytes_;
  Index offset_;
  bool rows_are_lines_;
  bool ends_in_totals_;
};

class TextContainer final : public Container {
 public:
  TextContainer(InputFilePtr file, TextLayout layout, SessionPtr session)
      : file_(std::move(file)), layout_(std::move(layout)), session_(std::move(session)) {}

  std::string format() const override { return layout_.format; }

  std::vector<Item> list(const std::string& /*dataset*/) const override {
    Item item{.type = "table", .storage = layout_.description, .columns = layout_.names};
    if (layout_.word_vectors) item.columns.clear();
    const std::vector<Index> all = plain_columns({});
    const std::vector<Index> numeric = without_text(all);
    const auto needs_choosing = [&](Index column) {
      return layout_.columns[column].text_line > 0 && !layout_.columns[column].holds_words;
    };
    if (std::ranges::any_of(all, needs_choosing)) item.suggested_columns = names_of(numeric);
    if (numeric.empty()) item.problem = "has no columns of numbers";
    item.rows = parse_rows(*file_, layout_, {}, nullptr, *session_).rows;
    item.width = std::ssize(numeric);
    item.shape = {item.rows, std::ssize(all)};
    return {item};
  }

  Samples samples(const Request& request) const override {
    std::vector<std::string> wanted = request.columns;
    if (!request.dataset.empty()) {
      if (!wanted.empty()) refuse("{}: is one table; name its columns only with --columns", file_->path());
      wanted = {request.dataset};
    }
    std::vector<Index> columns;
    for (const std::string& name : wanted) {
      const Stride found = require_columns(name);
      for (Index i = 0; i < found.count; ++i) columns.push_back(found.at(i));
    }
    TextLayout layout = layout_;
    if (wanted.empty()) columns = default_columns(request.set_aside, layout.left_out);
    return {.table = parse(layout, columns, nullptr, request.orientation, file_->path()),
            .dataset = request.dataset,
            .names = layout_.names.empty() ? std::vector<std::string>{} : names_of(columns),
            .labels = layout_.word_vectors ? layout_.names[0] : ""};
  }

  Column column(const std::string& /*dataset*/, const std::string& name) const override {
    const std::vector<Index> all = plain_columns({});
    if (name.empty() && all.size() != 1) return {samples({}).table};
    const Stride found = name.empty() ? Stride{all[0], 1} : require_columns(name);
    if (found.count != 1) refuse("{}:{}: is more than one column", file_->path(), name);
    TextLayout layout = layout_;
    if (layout.doubtful_header_line > 0 && !find_name(layout.names, name, file_->path())) {
      layout.first_line = layout.doubtful_header_line;
    }
    Dictionary dictionary;
    const bool coded = layout.columns[found.first].text_line > 0;
    const std::string label = name.empty() ? file_->path() : file_->path() + ":" + name;
    TablePtr values = parse(layout, {found.first}, coded ? &dictionary : nullptr, {}, label);
    return {std::move(values), coded, dictionary.take_names()};
  }

 private:
  Index width() const { return std::ssize(layout_.columns); }

  std::optional<Stride> find_columns(const std::string& name) const {
    if (const std::optional<size_t> found = find_name(layout_.names, name, file_->path())) {
      return Stride{static_cast<Index>(*found), 1};
    }
    // The numbers of a word's coordinates start after the word.
    const Index skipped = layout_.word_vectors ? 1 : 0;
    std::optional<Stride> numbered = parse_numbered_columns(name, width() - skipped);
    if (numbered) numbered->first += skipped;
    return numbered;
  }

  Stride require_columns(const std::string& name) const {
    if (const std::optional<Stride> found = find_columns(name)) return *found;
    if (layout_.names.empty() || layout_.word_vectors) {
      refuse("{}: has no column \"{}\": it has no header, so its columns are numbered from 0", file_->path(),
             name);
    }
    refuse("{}: has no column \"{}\"; it has {}", file_->path(), name, list_some(layout_.names));
  }

  std::vector<Index> plain_columns(const std::vector<std::string>& set_aside) const {
    std::set<Index> used;
    for (const std::string& name : set_aside) {
      if (const std::optional<Stride> found = name.empty() ? std::nullopt : find_columns(name))
        used.insert(found->first);
    }
    std::vector<Index> columns;
    for (Index i = 0; i < width(); ++i) {
      if (!layout_.columns[i].is_index && !layout_.columns[i].is_blank && !used.contains(i))
        columns.push_back(i);
    }
    return columns;
  }

  std::vector<Index> without_text(std::vector<Index> columns) const {
    std::erase_if(columns, [&](Index column) { return layout_.columns[column].text_line > 0; });
    return columns;
  }

  /// Only words are left out unasked: other text may be numbers in a spelling that is not understood.
  std::vector<Index> default_columns(const std::vector<std::string>& set_aside,
                                     std::vector<Index>& left_out) const {
    std::vector<Index> columns;
    for (const Index column : plain_columns(set_aside))
      (layout_.columns[column].holds_words ? left_out : columns).push_back(column);
    if (columns.empty()) refuse("{}: has no columns of numbers", file_->path());
    for (const Index column : columns) {
      const TextColumn& cells = layout_.columns[column];
      if (cells.text_line == 0) continue;
      const std::vector<std::string> others = names_of(without_text(columns));
      refuse("{}: line {}, {}: \"{}\" is not a number{}", file_->path(), cells.text_line,
             describe_text_column(layout_, column), excerpt(cells.text),
             others.empty() ? "" : "; --columns can choose from the others: " + list_some(others));
    }
    return columns;
  }

  /// As --columns takes them.
  std::vector<std::string> names_of(const std::vector<Index>& columns) const {
    std::vector<std::string> names;
    for (const Index column : columns) {
      const bool named = !layout_.names.empty() && !layout_.names[column].empty() &&
                         layout_.names[column].find(',') == std::string::npos;
      names.push_back(named ? layout_.names[column] : std::to_string(column));
    }
    return names;
  }

  TablePtr parse(const TextLayout& layout, const std::vector<Index>& columns, Dictionary* dictionary,
                 Orientation orientation, const std::string& name) const {
    const ParsedRows parsed = parse_rows(*file_, layout, columns, dictionary, *session_);
    const Index count = std::ssize(columns);
    const auto values = [&](Orientation taken) {
      return array_table(
          plain_store(session_->scratch, parsed.offset, {parsed.rows, count + 1}, sizeof(double)),
          {parsed.rows, count}, {{native_double()}}, taken, name);
    };
    return std::make_shared<ParsedTable>(
        values(orientation), session_->scratch, parsed.offset,
        !orientation.reversed && orientation.sample_axes == 1,
        parsed.last_is_named_total && dictionary == nullptr && ends_in_sums(*values({})));
  }

  InputFilePtr file_;
  TextLayout layout_;
  SessionPtr session_;
};

}  // namespace

std::unique_ptr<Container> text_container(InputFilePtr file, TextLayout layout, SessionPtr session) {
  return std::make_unique<TextContainer>(std::move(file), std::move(layout), std::move(session));
}

bool is_comment(std::string_view record, size_t cells, size_t table_width) {
  if (!record.starts_with('#')) return false;
  return record.size() == 1 || record[1] == ' ' || record[1] == '#' || cells != table_width;
}

}  // namespace stot::reading
