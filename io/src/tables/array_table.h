#pragma once

#include "tables/table.h"

namespace stot::reading {

/// `count` adjacent numbers within an array's element.
struct Field {
  NumberType type;
  Index offset = 0;
  Index count = 1;
};

/// How an array's axes become rows and columns.
struct Orientation {
  bool reversed = false;  ///< The axes are taken last to first.
  int sample_axes = 1;
};

/// The corner `shape` of a store. Each element gives the numbers of `fields`, in that order.
TablePtr array_table(StorePtr store, const Shape& shape, std::vector<Field> fields, Orientation orientation,
                     const std::string& name);

/// Refuses a flag that only arrays take, for the table `name`, which is `what`.
void require_plain_orientation(Orientation orientation, const std::string& name, std::string_view what);

}  // namespace stot::reading
