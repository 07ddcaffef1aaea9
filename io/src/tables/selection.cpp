#include "tables/selection.h"

#include <algorithm>
#include <cmath>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

class SelectedRows final : public TableView {
 public:
  SelectedRows(TablePtr table, std::shared_ptr<const RowSelection> selection)
      : TableView(std::move(table)), selection_(std::move(selection)) {
    info_.rows = selection_->size();
  }

  void read(Index first, Index count, double* out) const override {
    if (selection_->is_contiguous()) return base_->read(selection_->table_rows(first, 1)[0], count, out);
    const std::vector<Index> wanted = selection_->table_rows(first, count);
    std::vector<double> values;
    // Reading across a short gap is cheaper than another read.
    const Index longest_gap = 1 + rows_per_piece() / 16;
    for (Index begin = 0, end = 0; begin < count; begin = end) {
      for (++end; end < count && wanted[end] - wanted[end - 1] <= longest_gap; ++end) {
        if (wanted[end] - wanted[begin] >= rows_per_piece()) break;
      }
      const Index span = wanted[end - 1] - wanted[begin] + 1;
      values.resize(span * width());
      base_->read(wanted[begin], span, values.data());
      for (Index i = begin; i < end; ++i) {
        std::copy_n(values.begin() + (wanted[i] - wanted[begin]) * width(), width(), out + i * width());
      }
    }
  }

  std::string describe_row(Index row) const override {
    return base_->describe_row(selection_->table_rows(row, 1)[0]);
  }

 private:
  std::shared_ptr<const RowSelection> selection_;
};

std::optional<double> number_or_truth(std::string_view text) {
  if (equal_ignoring_case(text, "true")) return 1;
  if (equal_ignoring_case(text, "false")) return 0;
  return parse_number(text);
}

/// The stored values that equal the condition's.
std::vector<double> values_matching(const Condition& condition, const Column& column) {
  const TableInfo& info = column.values->info();
  const std::optional<double> number = number_or_truth(condition.value);
  if (!column.coded) {
    if (!number) refuse("{}: holds numbers, which never equal \"{}\"", info.name, condition.value);
    const bool rounds = info.fits_float32 && std::abs(*number) < 1e38;
    return {rounds ? static_cast<float>(*number) : *number};
  }
  std::vector<double> codes;
  const auto collect = [&](const auto& matches) {
    if (!codes.empty()) return;
    for (size_t code = 0; code < column.names.size(); ++code) {
      if (matches(column.names[code])) codes.push_back(static_cast<double>(code));
    }
  };
  collect([&](const std::string& name) { return name == condition.value; });
  collect([&](const std::string& name) { return equal_ignoring_case(name, condition.value); });
  collect([&](const std::string& name) { return number && number_or_truth(name) == number; });
  if (codes.empty()) {
    refuse("{}: has no value \"{}\"; it holds {}", info.name, condition.value, list_some(column.names));
  }
  return codes;
}

}  // namespace

std::optional<Stride> parse_slice(std::string_view text, Index size) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  Index numbers[] = {0, size, 1};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (trim(parts[i]).empty()) continue;
    const std::optional<Index> number = parse_integer(trim(parts[i]));
    if (!number) return std::nullopt;
    numbers[i] = *number;
  }
  if (numbers[2] < 1) return std::nullopt;
  const auto position = [&](Index number) {
    return std::clamp<Index>(number < 0 ? number + size : number, 0, size);
  };
  const Index first = position(numbers[0]);
  const Index length = std::max<Index>(0, position(numbers[1]) - first);
  return Stride{first, (length + numbers[2] - 1) / numbers[2], numbers[2]};
}

std::optional<Stride> parse_numbered_columns(std::string_view text, Index width) {
  const std::optional<Index> number = parse_integer(text);
  if (number && *number >= 0 && *number < width) return Stride{*number, 1, 1};
  const std::optional<Stride> slice = parse_slice(text, width);
  return slice && slice->count > 0 ? slice : std::nullopt;
}

Condition Condition::parse(const std::string& text) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos || sign == 0)
    refuse("--where {}: expected COLUMN=VALUE or COLUMN!=VALUE", text);
  const std::string_view view = text;
  const bool equal = text[sign - 1] != '!';
  return {.column = std::string(trim(view.substr(0, equal ? sign : sign - 1))),
          .value = std::string(trim(view.substr(text[sign + 1] == '=' ? sign + 2 : sign + 1))),
          .equal = equal};
}

RowSelection::RowSelection(Index rows, const std::string& slice, const std::string& name)
    : slice_{0, rows, 1} {
  if (slice.empty()) return;
  const std::optional<Stride> parsed = parse_slice(slice, rows);
  if (!parsed) refuse("--rows {}: expected I:J or I:J:STEP with a positive step", slice);
  if (parsed->count == 0) refuse("{}: --rows {} selects none of its {} rows", name, slice, rows);
  slice_ = *parsed;
}

void RowSelection::require(const Condition& condition, const Column& column, const Runtime& runtime) {
  if (slice_.count == 0) return;
  const std::vector<double> matching = values_matching(condition, column);
  auto sliced = std::make_shared<RowSelection>(0, "", "");
  sliced->slice_ = slice_;
  const TablePtr values = select_rows(column.values, sliced);

  constexpr Index kRowsPerTask = 1 << 15;
  kept_.resize((slice_.count + 63) / 64, ~std::uint64_t{0});
  parallel_for((slice_.count + kRowsPerTask - 1) / kRowsPerTask, [&](Index task) {
    runtime.check_cancelled();
    Index row = task * kRowsPerTask;
    for (const double value : values->read_vector(row, std::min(kRowsPerTask, slice_.count - row))) {
      const bool known = !std::isnan(value) && !(column.coded && value < 0);
      const bool equal = std::find(matching.begin(), matching.end(), value) != matching.end();
      if (!known || equal != condition.equal) kept_[row / 64] &= ~(std::uint64_t{1} << row % 64);
      ++row;
    }
  });
  if (slice_.count % 64 != 0) kept_.back() &= (std::uint64_t{1} << slice_.count % 64) - 1;

  ranks_.assign(1, 0);
  for (size_t word = 0; word < kept_.size(); ++word) {
    if (word % kWordsPerRank == 0) ranks_.push_back(ranks_.back());
    ranks_.back() += std::popcount(kept_[word]);
  }
  if (size() == 0) {
    refuse("{}: --where {}{}={} leaves no rows", values->info().name, condition.column,
           condition.equal ? "" : "!", condition.value);
  }
}

std::vector<Index> RowSelection::table_rows(Index first, Index count) const {
  std::vector<Index> rows;
  rows.reserve(count);
  if (kept_.empty()) {
    for (Index i = 0; i < count; ++i) rows.push_back(slice_.at(first + i));
    return rows;
  }
  const Index group = std::upper_bound(ranks_.begin(), ranks_.end(), first) - ranks_.begin() - 1;
  Index skipped = first - ranks_[group];
  for (Index word = group * kWordsPerRank; std::ssize(rows) < count; ++word) {
    for (std::uint64_t bits = kept_[word]; bits != 0 && std::ssize(rows) < count; bits &= bits - 1) {
      if (skipped-- <= 0) rows.push_back(slice_.at(word * 64 + std::countr_zero(bits)));
    }
  }
  return rows;
}

TablePtr select_rows(TablePtr table, std::shared_ptr<const RowSelection> selection) {
  if (selection->size() == table->rows()) return table;
  return std::make_shared<SelectedRows>(std::move(table), std::move(selection));
}

}  // namespace stot::reading
