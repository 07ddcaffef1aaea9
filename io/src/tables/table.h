#pragma once

#include <bit>

#include "storage/numbers.h"
#include "storage/session.h"

namespace stot::reading {

/// A row of more coordinates is refused.
constexpr Index kLargestDimension = Index{1} << 24;

/// Stands for missing data, which is an error only in a row that is selected.
constexpr std::uint64_t kMissingBits = 0x7ff8'0000'6d69'7373;
constexpr double kMissing = std::bit_cast<double>(kMissingBits);
inline bool is_missing(double value) { return std::bit_cast<std::uint64_t>(value) == kMissingBits; }

struct TableInfo {
  std::string name;
  Index rows = 0;
  Index width = 0;
  Shape shape;  ///< The axes that rows and columns were flattened from.
  bool fits_float32 = false;
  std::string missing;  ///< What kMissing stands for, such as "the fill value -1". Empty if it never occurs.
  bool converted = false;    ///< It lives in the scratch file: costly to open again, and free to keep open.
  Index resident_bytes = 0;  ///< Apart from the session's.
};

/// Rows of numbers. Several threads may read at once.
class Table {
 public:
  explicit Table(TableInfo info) : info_(std::move(info)) {}
  virtual ~Table() = default;

  const TableInfo& info() const { return info_; }
  Index rows() const { return info_.rows; }
  Index width() const { return info_.width; }

  virtual void read(Index first, Index count, double* out) const = 0;
  virtual std::string describe_row(Index row) const {
    return "row " + std::to_string(row) + " (counting from 0)";
  }

  std::vector<double> read_vector(Index first, Index count) const {
    std::vector<double> values(count * width());
    if (!values.empty()) read(first, count, values.data());
    return values;
  }

  /// How many rows to read at a time into a temporary array.
  Index rows_per_piece() const { return std::max<Index>(1, (Index{1} << 15) / std::max<Index>(1, width())); }

 protected:
  TableInfo info_;
};

using TablePtr = std::shared_ptr<const Table>;

/// A table whose rows are another's, changed in some way.
class TableView : public Table {
 public:
  explicit TableView(TablePtr base) : Table(base->info()), base_(std::move(base)) {}
  std::string describe_row(Index row) const override { return base_->describe_row(row); }

 protected:
  TablePtr base_;
};

/// One value per row: a number, or the position of a text in `names`.
struct Column {
  TablePtr values;
  bool coded = false;
  std::vector<std::string> names;
};

}  // namespace stot::reading
