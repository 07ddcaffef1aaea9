#include "hdf5/conventions.h"

#include <algorithm>
#include <cmath>

#include "hdf5/node_tables.h"
#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

bool is_loom(const Node& root) {
  return root.has_member("matrix") && root.has_member("col_attrs") && root.has_member("row_attrs");
}

bool is_anndata(const Node& root) {
  return text_attribute(*root.object, "encoding-type") == "anndata" ||
         (root.has_member("obs") && root.has_member("var"));
}

bool is_netcdf_variable(const Node& node) {
  return has_attribute(*node.root, "_NCProperties") || has_attribute(*node.object, "_Netcdf4Dimid") ||
         has_attribute(*node.object, "_Netcdf4Coordinates");
}

/// What the NetCDF library leaves where nothing was written. Bytes have none, since they use their whole
/// range.
std::vector<double> default_netcdf_fill(const std::string& type) {
  static const std::map<std::string, double> kFills = {
      {"int16", -32767},  {"uint16", 65535},  {"int32", -2147483647}, {"uint32", 4294967295},
      {"int64", -0x1p63}, {"uint64", 0x1p64}, {"float32", 0x1.ep122}, {"float64", 0x1.ep122}};
  const auto found = kFills.find(type.substr(type.rfind(' ') + 1));
  return found != kFills.end() ? std::vector{found->second} : std::vector<double>{};
}

/// The member `values` of a group, under the group's path.
Node column_of_group(const Node& group, const std::string& values) {
  Node column = group.member(values);
  column.path = group.path;
  return column;
}

/// AnnData before 0.8 keeps the names of a categorical column elsewhere.
std::string old_categories(const Node& node) {
  const std::string table = node.parent_path();
  if (table != "obs" && table != "var") return {};
  const bool is_field = !node.element.path.empty();
  const std::string path =
      is_field ? "uns/" + node.name() + "_categories" : table + "/__categories/" + node.name();
  return find_node(node.top(), path) ? path : "";
}

std::optional<Node> find_member(const Node& node, const std::string& name) {
  // NetCDF renames a variable that shares its name with a dimension without being its coordinate.
  if (node.has_member("_nc4_non_coord_" + name)) return node.member("_nc4_non_coord_" + name);
  if (node.has_member(name)) return interpret(node.member(name));
  for (const Node& column : pandas_columns(node)) {
    if (column.path == node.path_to(name)) return column;
  }
  return std::nullopt;
}

Index as_extent(double value) {
  return value >= 0 && value <= kLargestCount ? static_cast<Index>(value) : -1;
}

}  // namespace

std::string convention_name(const Node& root) {
  if (is_anndata(root)) return "AnnData";
  if (is_loom(root)) return "loom";
  if (has_attribute(*root.object, "_NCProperties")) return "NetCDF-4";
  if (has_attribute(*root.object, "PYTABLES_FORMAT_VERSION")) return "PyTables";
  if (text_attribute(*root.object, "filetype") == "matrix") return "10x";
  return InputFile(root.file).text_at(0, 6) == "MATLAB" ? "MATLAB v7.3" : "";
}

std::vector<Node> frame_columns(const Node& frame) {
  std::vector<Node> columns = pandas_columns(frame);
  if (!columns.empty()) return columns;
  std::vector<std::string> names = texts_attribute(*frame.object, "column-order");
  if (names.empty()) names = frame.member_names();
  for (const std::string& name : names) {
    const std::optional<Node> column = is_internal(name) ? std::nullopt : find_node(frame, name);
    if (column) columns.push_back(*column);
  }
  return columns;
}

bool is_data_frame(const Node& group) {
  return group.is_group() &&
         (!texts_attribute(*group.object, "column-order").empty() || !pandas_columns(group).empty());
}

Node interpret(Node node) {
  if (node.is(Element::Kind::number)) node.categories = old_categories(node);
  if (!node.is_group()) return node;
  const std::string encoding = text_attribute(*node.object, "encoding-type");
  const bool is_vaex =
      node.parent_path() == "table/columns" && node.has_member("data") && !node.has_member("indices");
  if (encoding != "categorical" && !encoding.starts_with("nullable-") && !is_vaex) return node;
  Node column = column_of_group(node, encoding == "categorical" ? "codes" : is_vaex ? "data" : "values");
  if (encoding == "categorical") column.categories = node.path_to("categories");
  if (node.has_member("mask")) column.mask = node.path_to("mask");
  return column;
}

std::optional<Node> find_node(const Node& from, const std::string& path) {
  if (path.empty()) return from;
  if (path.starts_with('/'))
    return find_node(
        from, path.substr(path.find_first_not_of('/') == std::string::npos ? path.size()
                                                                           : path.find_first_not_of('/')));
  // The names of fields and columns may hold slashes.
  if (std::optional<Node> member = find_member(from, path)) return member;
  const size_t slash = path.find('/');
  if (slash == std::string::npos || !from.has_member(path.substr(0, slash))) return std::nullopt;
  return find_node(from.member(path.substr(0, slash)), path.substr(slash + 1));
}

std::optional<SparseLayout> sparse_layout(const Node& node) {
  if (!node.is_group()) return std::nullopt;
  if (const std::vector<double> rows = number_attribute(*node.object, "MATLAB_sparse"); !rows.empty()) {
    const Node starts = node.member("jc");
    if (starts.is_group()) return std::nullopt;
    return SparseLayout{
        "MATLAB sparse matrix", product(starts.dataset->shape) - 1, as_extent(rows[0]), true, "jc", "ir"};
  }
  if (!node.has_member("data") || !node.has_member("indices") || !node.has_member("indptr"))
    return std::nullopt;
  std::string format;
  std::vector<double> shape;
  for (const char* name : {"encoding-type", "h5sparse_format", "format"}) {
    if (format.empty()) format = text_attribute(*node.object, name).substr(0, 3);
  }
  for (const char* name : {"shape", "h5sparse_shape"}) {
    if (shape.empty()) shape = number_attribute(*node.object, name);
  }
  if (shape.empty() && node.has_member("shape")) shape = read_small_numbers(node.member("shape"));
  if (shape.size() != 2) refuse("{}: is a sparse matrix without a shape", node.label());
  const Index rows = as_extent(shape[0]);
  const Index columns = as_extent(shape[1]);
  if (format == "csr") return SparseLayout{"csr_matrix", rows, columns};
  if (node.has_member("barcodes")) return SparseLayout{"10x matrix", columns, rows};
  if (format == "csc") return SparseLayout{"csc_matrix", columns, rows, false};
  const Node starts = node.member("indptr");
  if (rows == columns || starts.is_group())
    refuse("{}: is a sparse matrix that does not say whether it is CSR or CSC", node.label());
  const bool by_rows = product(starts.dataset->shape) == rows + 1;
  return by_rows ? SparseLayout{"csr_matrix", rows, columns}
                 : SparseLayout{"csc_matrix", columns, rows, false};
}

bool samples_are_columns(const Node& node) {
  return (node.path == "matrix" || node.parent_path() == "layers") && is_loom(node.top());
}

std::vector<std::string> variable_names(const Node& matrix) {
  const bool is_raw = matrix.path == "raw/X" || matrix.path == "raw.X";
  if (!is_raw && matrix.path != "X" && matrix.parent_path() != "layers") return {};
  const std::optional<Node> table =
      find_node(matrix.top(), is_raw ? matrix.path.substr(0, 4) + "var" : "var");
  if (!table) return {};
  const std::string named = text_attribute(*table->object, "_index");
  const std::optional<Node> index = find_node(*table, named.empty() ? "index" : named);
  if (!index || index->is_group()) return {};
  std::vector<std::string> names = read_small_texts(*index);
  // Numbers, which are also AnnData's default names, stay positions.
  const auto is_number = [](const std::string& name) { return parse_integer(name).has_value(); };
  return std::ranges::any_of(names, is_number) ? std::vector<std::string>{} : names;
}

Packing packing_of(const Node& node) {
  Packing packing;
  if (!node.element.path.empty()) return packing;
  const std::string& type = node.element.number.name;
  const auto numbers = [&](const char* name) { return number_attribute(*node.object, name); };
  // An attribute may be a double although the values that it marks were rounded to floats.
  const auto stored = [&](const char* name) {
    std::vector<double> values = numbers(name);
    for (double& value : values) {
      if (type.ends_with("float32") && std::abs(value) < 3.5e38) value = static_cast<float>(value);
    }
    return values;
  };
  for (const double scale : numbers("scale_factor")) packing.scale = scale;
  for (const double offset : numbers("add_offset")) packing.offset = offset;
  packing.fill_values = stored("_FillValue");
  if (packing.fill_values.empty() && is_netcdf_variable(node))
    packing.fill_values = default_netcdf_fill(type);
  for (const double missing : stored("missing_value")) packing.fill_values.push_back(missing);
  for (const double lowest : stored("valid_min")) packing.valid_min = lowest;
  for (const double highest : stored("valid_max")) packing.valid_max = highest;
  if (const std::vector<double> range = stored("valid_range"); range.size() == 2) {
    packing.valid_min = range[0];
    packing.valid_max = range[1];
  }
  if (type.find("int") != std::string::npos &&
      equal_ignoring_case(text_attribute(*node.object, "_Unsigned"), "true")) {
    packing.unsigned_range = std::ldexp(1.0, 8 * static_cast<int>(node.element.number.size));
  }
  return packing;
}

std::string objection_to(const Node& node) {
  if (has_attribute(*node.object, "MATLAB_empty")) return "is an empty MATLAB array";
  if (text_attribute(*node.object, "MATLAB_class") == "char") return "holds text, not numbers";
  if (has_attribute(*node.object, "MATLAB_object_decode")) {
    return "is a MATLAB " + excerpt(text_attribute(*node.object, "MATLAB_class")) +
           " object; save it as a numeric array";
  }
  if (text_attribute(*node.object, "NAME").starts_with("This is a netCDF dimension but not")) {
    return "is a NetCDF dimension, which has no values";
  }
  return {};
}

bool is_internal(const std::string& name) {
  return name == "#refs#" || name == "#subsystem#" || name == "__categories" || name.starts_with("_i_");
}

bool is_annotation(const Node& root, const std::string& path) {
  const std::string top = path.substr(0, path.find('/'));
  if (is_loom(root)) return top != "matrix" && top != "layers";
  if (is_anndata(root))
    return top != "X" && top != "obsm" && top != "layers" && path != "raw.X" && path != "raw/X";
  const std::string name = path.substr(path.rfind('/') + 1);
  return name == "weights" || name == "labels" || path.find("/meta/") != std::string::npos;
}

std::vector<std::string> column_places(const std::string& samples, const std::string& name) {
  if (name.starts_with('/')) return {name};
  std::vector<std::string> places = {samples + "/" + name};
  const std::string top = samples.substr(0, samples.find('/'));
  const bool of_genes = top.starts_with("var");
  places.push_back((of_genes ? "var/" : "obs/") + name);
  places.push_back((top == "row_attrs" ? "row_attrs/" : "col_attrs/") + name);
  for (size_t slash = samples.rfind('/'); slash != std::string::npos && slash > 0;
       slash = samples.rfind('/', slash - 1)) {
    places.push_back(samples.substr(0, slash + 1) + name);
  }
  places.push_back(name);
  return places;
}

}  // namespace stot::reading
