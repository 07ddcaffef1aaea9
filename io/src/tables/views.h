#pragma once

#include "tables/table.h"

namespace stot::reading {

/// Some columns of a table, or with no `columns` all of them.
struct Slice {
  TablePtr table;
  std::vector<Index> columns;
};

/// The slices side by side. A table that occurs several times is read once.
TablePtr join_columns(const std::vector<Slice>& slices, const std::string& name);

/// The columns that `numbers` name as "3" or "0:10", counting from 0. No numbers means all.
TablePtr pick_numbered_columns(TablePtr table, const std::vector<std::string>& numbers);

/// One value per row, in the order in which the table holds them.
TablePtr flatten(TablePtr table);

/// The same for a table that must have a single row or column.
TablePtr as_vector(TablePtr table);

/// The indices of an array's elements, one element per row.
TablePtr grid_points(const Shape& shape, const std::string& name);

/// `values`, missing wherever `mask` is not zero.
TablePtr apply_mask(TablePtr values, TablePtr mask);

/// The packing of the CF conventions. All fields but the first two are in stored units.
struct Packing {
  double scale = 1;
  double offset = 0;
  std::vector<double> fill_values;
  std::optional<double> valid_min;
  std::optional<double> valid_max;
  double unsigned_range = 0;  ///< Added to negative values, which were unsigned before they were stored.
};

TablePtr unpack(TablePtr table, const Packing& packing);

}  // namespace stot::reading
