#pragma once

#include "tables/table.h"

namespace stot::reading {

/// A compressed sparse matrix: line i holds the entries starts[i], ..., starts[i + 1] - 1.
struct SparseMatrix {
  std::string name;
  Index lines = 0;
  Index line_length = 0;
  TablePtr starts;
  TablePtr indices;  ///< Null if there are no entries.
  TablePtr values;
};

/// Dense rows, made as they are read. Repeated entries add up. Unless the rows are the lines, the entries are
/// first regrouped by rows in the scratch file.
TablePtr sparse_table(SparseMatrix matrix, bool rows_are_lines, const SessionPtr& session);

}  // namespace stot::reading
