#pragma once

#include <map>

#include "hdf5/library.h"
#include "storage/numbers.h"

namespace stot::reading {

using SharedHandle = std::shared_ptr<const hdf5::Handle>;

/// The type of a dataset's elements, or of a field within them.
struct Element {
  enum class Kind { number, text, record, other };

  Kind kind = Kind::other;
  std::string type_name;
  std::vector<std::string> path;  ///< The field names that lead to it.
  Index offset = 0;
  Shape shape;  ///< Empty unless it is an array.
  SharedHandle type;
  NumberType number;
  std::map<double, std::string> enumeration;
  std::vector<Element> fields;
};

/// Never fails for a type that it does not know.
Element describe_element(hid_t type);

/// True if values of the type point elsewhere in the file, so that its bytes there and in memory differ.
bool has_indirect_values(hid_t type);

/// The type without such fields. The others keep their offsets.
hdf5::Handle direct_fields_only(hid_t type);

/// Reads `count` texts of a string type through `read(memory_type, buffer)`.
std::vector<std::string> read_texts(hid_t type, Index count, const std::function<void(hid_t, void*)>& read);

// Attributes of an object. One that is absent or of another kind is empty.
bool has_attribute(hid_t object, const std::string& name);
std::vector<double> number_attribute(hid_t object, const std::string& name);
std::vector<std::string> texts_attribute(hid_t object, const std::string& name);
std::string text_attribute(hid_t object, const std::string& name);

}  // namespace stot::reading
