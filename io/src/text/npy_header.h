#pragma once

#include "storage/files.h"
#include "storage/numbers.h"

namespace stot::reading {

/// The type of an array's elements, or of one field of a structured array.
struct NpyField {
  std::string name;
  std::string code;  ///< Such as "<f4".
  std::optional<NumberType> number;
  Index offset = 0;
  Index size = 0;   ///< Of one value.
  Index count = 1;  ///< Of values, if the field is an array.
};

struct NpyHeader {
  Shape shape;
  bool fortran_order = false;
  bool structured = false;
  std::vector<NpyField> fields;
  Index item_size = 0;
  Index data_offset = 0;
};

/// Versions 1 to 3 of NumPy's format.
NpyHeader read_npy_header(const InputFile& file);

}  // namespace stot::reading
