#include "tables/views.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "storage/refuse.h"
#include "tables/selection.h"

namespace stot::reading {
namespace {

class JoinedTable final : public TableView {
 public:
  JoinedTable(const std::vector<Slice>& slices, const std::string& name) : TableView(slices.front().table) {
    info_.name = name;
    info_.width = 0;
    for (const Slice& slice : slices) add(slice);
    info_.shape = {rows(), width()};
    // Narrow parts are read in long runs, since each read has a price of its own.
    piece_rows_ = std::max(rows_per_piece(), std::min<Index>(1024, 32 * rows_per_piece()));
    for (const Part& part : parts_) piece_rows_ = std::min(piece_rows_, 2 * part.table->rows_per_piece());
  }

  void read(Index first, Index count, double* out) const override {
    std::vector<double> values;
    for (Index done = 0; done < count; done += piece_rows_) {
      const Index piece = std::min(piece_rows_, count - done);
      for (const Part& part : parts_) {
        const Index part_width = part.table->width();
        values.resize(piece * part_width);
        part.table->read(first + done, piece, values.data());
        for (const auto& [from, to] : part.moves) {
          double* column = out + done * width() + to;
          for (Index row = 0; row < piece; ++row) column[row * width()] = values[row * part_width + from];
        }
      }
    }
  }

 private:
  struct Part {
    TablePtr table;
    std::vector<std::pair<Index, Index>> moves;
  };

  void add(const Slice& slice) {
    const TableInfo& added = slice.table->info();
    if (added.rows != rows()) {
      refuse("{} has {} rows, but {} has {}", added.name, added.rows, base_->info().name, rows());
    }
    if (std::max(added.width, width()) > kLargestDimension) refuse("{}: has too many columns", added.name);
    info_.fits_float32 = info_.fits_float32 && added.fits_float32;
    if (info_.missing.empty()) info_.missing = added.missing;
    auto part =
        std::find_if(parts_.begin(), parts_.end(), [&](const Part& p) { return p.table == slice.table; });
    if (part == parts_.end()) part = parts_.insert(part, {slice.table, {}});
    for (const Index column : slice.columns) part->moves.emplace_back(column, info_.width++);
    if (!slice.columns.empty()) return;
    for (Index column = 0; column < added.width; ++column) part->moves.emplace_back(column, info_.width++);
  }

  std::vector<Part> parts_;
  Index piece_rows_ = 1;
};

class FlatTable final : public TableView {
 public:
  explicit FlatTable(TablePtr table) : TableView(std::move(table)) {
    info_.rows *= info_.width;
    info_.width = 1;
  }

  void read(Index first, Index count, double* out) const override {
    const Index across = base_->width();
    const std::vector<double> values =
        base_->read_vector(first / across, (first + count - 1) / across - first / across + 1);
    std::copy_n(values.begin() + first % across, count, out);
  }

  std::string describe_row(Index row) const override {
    return fmt::format("value {} of {}", row % base_->width(), base_->describe_row(row / base_->width()));
  }
};

class GridTable final : public Table {
 public:
  GridTable(Shape shape, const std::string& name)
      : Table({.name = name, .rows = product(shape), .width = std::ssize(shape)}),
        extents_(std::move(shape)) {
    info_.shape = {rows(), width()};
    info_.fits_float32 = rows() <= 1 << 24;
  }

  void read(Index first, Index count, double* out) const override {
    for (Index row = 0; row < count; ++row) {
      Index rest = first + row;
      for (Index axis = width(); axis-- > 0; rest /= extents_[axis]) {
        out[row * width() + axis] = static_cast<double>(rest % extents_[axis]);
      }
    }
  }

  std::string describe_row(Index row) const override {
    std::string indices;
    for (const double index : read_vector(row, 1))
      indices += fmt::format("{}{}", indices.empty() ? "" : ", ", index);
    return "cell (" + indices + ") of the grid (counting from 0)";
  }

 private:
  Shape extents_;
};

class MaskedTable final : public TableView {
 public:
  MaskedTable(TablePtr values, TablePtr mask) : TableView(std::move(values)), mask_(std::move(mask)) {
    if (mask_->rows() != rows() || mask_->width() != width())
      refuse("{}: its mask has another shape", info_.name);
    info_.missing = "a masked value";
  }

  void read(Index first, Index count, double* out) const override {
    base_->read(first, count, out);
    for (const double masked : mask_->read_vector(first, count)) {
      if (masked != 0) *out = kMissing;
      ++out;
    }
  }

 private:
  TablePtr mask_;
};

class UnpackedTable final : public TableView {
 public:
  UnpackedTable(TablePtr table, Packing packing) : TableView(std::move(table)), packing_(std::move(packing)) {
    info_.fits_float32 = info_.fits_float32 && !is_scaled();
    if (!packing_.fill_values.empty())
      info_.missing = fmt::format("the fill value {}", packing_.fill_values[0]);
    if (packing_.valid_min || packing_.valid_max) {
      info_.missing += std::string(info_.missing.empty() ? "" : " or ") + "a value outside the valid range";
    }
  }

  void read(Index first, Index count, double* out) const override {
    base_->read(first, count, out);
    const double lowest = as_unsigned(packing_.valid_min.value_or(-HUGE_VAL));
    const double highest = as_unsigned(packing_.valid_max.value_or(HUGE_VAL));
    for (double* value = out; value < out + count * width(); ++value) {
      const double stored = as_unsigned(*value);
      bool missing = stored < lowest || stored > highest;
      for (const double fill : packing_.fill_values) {
        missing = missing || *value == fill || stored == fill || (std::isnan(fill) && std::isnan(stored));
      }
      *value = missing ? kMissing : is_scaled() ? stored * packing_.scale + packing_.offset : stored;
    }
  }

 private:
  bool is_scaled() const { return packing_.scale != 1 || packing_.offset != 0; }
  double as_unsigned(double value) const { return value < 0 ? value + packing_.unsigned_range : value; }

  Packing packing_;
};

bool takes_one_table_whole(const std::vector<Slice>& slices) {
  if (slices.size() == 1 && slices[0].columns.empty()) return true;
  Index next = 0;
  for (const Slice& slice : slices) {
    if (slice.table != slices[0].table || slice.columns.empty()) return false;
    for (const Index column : slice.columns) {
      if (column != next++) return false;
    }
  }
  return next == slices[0].table->width();
}

}  // namespace

TablePtr join_columns(const std::vector<Slice>& slices, const std::string& name) {
  return takes_one_table_whole(slices) ? slices[0].table : std::make_shared<JoinedTable>(slices, name);
}

TablePtr pick_numbered_columns(TablePtr table, const std::vector<std::string>& numbers) {
  if (numbers.empty()) return table;
  const std::string name = table->info().name;
  if (table->width() > kLargestDimension) refuse("{}: has too many columns", name);
  std::vector<Index> columns;
  for (const std::string& text : numbers) {
    const std::optional<Stride> range = parse_numbered_columns(text, table->width());
    if (!range) {
      refuse("{}: has no column \"{}\": its {} columns have no names and are numbered from 0", name, text,
             table->width());
    }
    for (Index i = 0; i < range->count; ++i) columns.push_back(range->at(i));
  }
  return join_columns({{std::move(table), std::move(columns)}}, name);
}

TablePtr flatten(TablePtr table) {
  return table->width() == 1 ? table : std::make_shared<FlatTable>(std::move(table));
}

TablePtr as_vector(TablePtr table) {
  if (table->rows() > 1 && table->width() > 1) {
    refuse("{}: is {}, not one value per row", table->info().name, describe_shape(table->info().shape));
  }
  return flatten(std::move(table));
}

TablePtr grid_points(const Shape& shape, const std::string& name) {
  return std::make_shared<GridTable>(shape, name);
}

TablePtr apply_mask(TablePtr values, TablePtr mask) {
  return std::make_shared<MaskedTable>(std::move(values), std::move(mask));
}

TablePtr unpack(TablePtr table, const Packing& packing) {
  const bool changes = packing.scale != 1 || packing.offset != 0 || packing.unsigned_range != 0 ||
                       !packing.fill_values.empty() || packing.valid_min || packing.valid_max;
  return changes ? std::make_shared<UnpackedTable>(std::move(table), packing) : table;
}

}  // namespace stot::reading
