#pragma once

#include "hdf5/dataset.h"

namespace stot::reading {

/// Something in an HDF5 file that has a path: a group, a dataset, or a field or column within a dataset.
struct Node {
  std::string file;
  std::string path;  ///< Without a leading slash.
  SharedHandle root;
  SharedHandle object;  ///< The group or dataset.
  DatasetPtr dataset;   ///< Null for a group.
  Element element;
  Index item = -1;  ///< If not negative, the node is this column of a matrix, or of an array in each element.

  // What conventions add.
  std::string categories;  ///< The path of the names that its values are codes for.
  std::string mask;        ///< The path of the flags that mark its missing values.
  bool is_index = false;   ///< It identifies rows, and is no coordinate.

  static Node open_root(const std::string& file);

  bool is_group() const { return dataset == nullptr; }
  bool is(Element::Kind kind) const { return dataset != nullptr && element.kind == kind; }
  std::string label() const { return path.empty() ? file : file + ":" + path; }
  std::string name() const { return path.substr(path.rfind('/') + 1); }
  std::string parent_path() const {
    return path.substr(0, path.find('/') == std::string::npos ? 0 : path.rfind('/'));
  }
  std::string path_to(const std::string& member) const { return path.empty() ? member : path + "/" + member; }
  Node top() const { return {.file = file, .root = root, .object = root}; }

  /// A group's links or a record's fields, as HDF5 has them.
  std::vector<std::string> member_names() const;
  bool has_member(const std::string& member) const;
  /// Refuses a link that leads nowhere.
  Node member(const std::string& member) const;
  /// The same for every path to one object.
  std::pair<unsigned long, haddr_t> identity() const;
};

}  // namespace stot::reading
