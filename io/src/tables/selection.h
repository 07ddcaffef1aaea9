#pragma once

#include "tables/table.h"

namespace stot::reading {

/// first, first + step, ...: `count` numbers.
struct Stride {
  Index first = 0;
  Index count = 0;
  Index step = 1;

  Index at(Index i) const { return first + i * step; }
};

/// "I:J" or "I:J:STEP" of `size` items, as in Python but with a positive step. Empty if it is neither.
std::optional<Stride> parse_slice(std::string_view text, Index size);

/// A number or a slice that names some of `width` columns. Empty if it names none.
std::optional<Stride> parse_numbered_columns(std::string_view text, Index width);

/// "COLUMN=VALUE" or "COLUMN!=VALUE".
struct Condition {
  std::string column;
  std::string value;
  bool equal = true;

  static Condition parse(const std::string& text);
};

/// Some rows of a table, in their order. It takes one bit per row, and only once a condition applies.
class RowSelection {
 public:
  /// `slice` is the text of --rows.
  RowSelection(Index rows, const std::string& slice, const std::string& name);

  /// Drops the rows that fail. A row whose value is missing fails every condition.
  void require(const Condition& condition, const Column& column, const Runtime& runtime);

  Index size() const { return kept_.empty() ? slice_.count : ranks_.back(); }
  bool is_contiguous() const { return kept_.empty() && slice_.step == 1; }
  Index resident_bytes() const { return 8 * (std::ssize(kept_) + std::ssize(ranks_)); }
  /// The table's row numbers of the selected rows first, ..., first + count - 1.
  std::vector<Index> table_rows(Index first, Index count) const;

 private:
  static constexpr Index kWordsPerRank = 16;

  Stride slice_;
  std::vector<std::uint64_t> kept_;  ///< A bit per row of the slice.
  std::vector<Index> ranks_;         ///< The rows kept before each group of words, and in all.
};

TablePtr select_rows(TablePtr table, std::shared_ptr<const RowSelection> selection);

}  // namespace stot::reading
