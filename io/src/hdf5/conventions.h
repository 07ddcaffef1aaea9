#pragma once

#include "hdf5/node.h"
#include "tables/views.h"

// What AnnData, loom, 10x, NetCDF-4, MATLAB, vaex and pandas mean by the HDF5 objects that they write.

namespace stot::reading {

/// The tool that wrote the file. Empty for plain HDF5.
std::string convention_name(const Node& root);

/// The columns of a group or record. They are its members unless a convention names them otherwise.
std::vector<Node> frame_columns(const Node& frame);
/// True for a group whose columns have an order: a frame of pandas or AnnData.
bool is_data_frame(const Node& group);
/// Empty if it is no pandas frame or series.
std::vector<Node> pandas_columns(const Node& frame);

/// A node with its categories and mask. A group that stands for one column becomes that column.
Node interpret(Node node);

/// Follows a path through groups, fields and columns.
std::optional<Node> find_node(const Node& from, const std::string& path);

/// A group that holds a compressed sparse matrix.
struct SparseLayout {
  std::string type;
  Index lines = 0;
  Index line_length = 0;
  bool samples_are_lines = true;
  std::string starts = "indptr";
  std::string indices = "indices";
};

std::optional<SparseLayout> sparse_layout(const Node& node);

/// True for the matrices of a loom file.
bool samples_are_columns(const Node& node);

/// The names of the columns of an AnnData matrix, which are genes as a rule. Empty for anything else.
std::vector<std::string> variable_names(const Node& matrix);

Packing packing_of(const Node& node);

/// Why a dataset of numbers means something else, such as MATLAB's text. Empty if it does not.
std::string objection_to(const Node& node);

/// True for bookkeeping, which is not listed.
bool is_internal(const std::string& name);
/// True for annotations, which a bare file name never means.
bool is_annotation(const Node& root, const std::string& path);

/// Where a column that belongs to `samples` may be, best first.
std::vector<std::string> column_places(const std::string& samples, const std::string& name);

}  // namespace stot::reading
