#include "hdf5/node_tables.h"

#include <algorithm>
#include <unordered_map>

#include "hdf5/conventions.h"
#include "storage/refuse.h"
#include "tables/selection.h"
#include "tables/shards.h"
#include "tables/sparse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr Index kMostDescribingValues = 1 << 26;

Node require_node(const Node& from, const std::string& path) {
  std::optional<Node> node = find_node(from, path);
  if (!node) refuse("{}:{}: no such dataset", from.file, from.path_to(path));
  return *node;
}

bool is_within_element(const Node& node) { return node.item < 0 || !node.element.shape.empty(); }

Field field_of(const Node& node) {
  const Element& element = node.element;
  if (node.item < 0 || element.shape.empty()) return {element.number, element.offset, product(element.shape)};
  return {element.number, element.offset + node.item * element.number.size, 1};
}

/// The numbers of a dataset or field, unpacked and masked.
TablePtr number_table(const Node& node, Orientation orientation, const SessionPtr& session) {
  if (!node.is(Element::Kind::number)) refuse("{}: {}", node.label(), objection_to_column(node));
  if (const std::string objection = objection_to(node); !objection.empty())
    refuse("{}: {}", node.label(), objection);
  if (product(node.element.shape) != 1 && orientation.reversed) {
    refuse("{}: --transpose does not apply to a dataset whose elements are arrays", node.label());
  }
  TablePtr table = array_table(open_store(node.dataset, orientation.reversed, session), node.dataset->shape,
                               {field_of(node)}, orientation, node.label());
  table = unpack(std::move(table), packing_of(node));
  if (node.mask.empty()) return table;
  return apply_mask(std::move(table),
                    number_table(require_node(node.top(), node.mask), orientation, session));
}

TablePtr sparse_node_table(const Node& node, const SparseLayout& layout, Orientation orientation,
                           const SessionPtr& session) {
  require_plain_orientation({false, orientation.sample_axes}, node.label(), "a sparse matrix");
  const auto vector = [&](const std::string& name) {
    return node.has_member(name) ? as_vector(number_table(node.member(name), {}, session)) : nullptr;
  };
  return sparse_table({node.label(), layout.lines, layout.line_length, vector(layout.starts),
                       vector(layout.indices), vector("data")},
                      layout.samples_are_lines != orientation.reversed, session);
}

/// Columns side by side. Those of one dataset are read together.
TablePtr frame_table(const std::vector<Node>& columns, Orientation orientation, const std::string& name,
                     const SessionPtr& session) {
  std::map<std::string, std::vector<Field>> fields;
  for (const Node& column : columns) {
    if (!column.element.path.empty()) fields[column.dataset->name].push_back(field_of(column));
  }
  std::map<std::string, TablePtr> tables;
  std::map<std::string, Index> taken;
  std::vector<Slice> slices;
  for (const Node& column : columns) {
    const std::string& dataset = column.dataset->name;
    const bool is_field = !column.element.path.empty();
    TablePtr& table = tables[dataset];
    if (table == nullptr) {
      table = is_field ? array_table(open_store(column.dataset, orientation.reversed, session),
                                     column.dataset->shape, fields[dataset], orientation, name)
                       : number_table(column, orientation, session);
    }
    if (is_field && fields[dataset].size() == columns.size()) return table;
    Slice slice{table};
    if (!is_within_element(column)) slice.columns = {column.item};
    for (Index i = 0; is_field && i < field_of(column).count; ++i) slice.columns.push_back(taken[dataset]++);
    if (is_field && column.dataset->shape.size() > orientation.sample_axes) {
      refuse("{}: has too many axes to be joined with other columns", column.label());
    }
    // MATLAB keeps a column vector as a matrix of one row.
    if (slice.columns.empty() && table->rows() == 1 && has_attribute(*column.object, "MATLAB_class"))
      slice.table = flatten(table);
    slices.push_back(std::move(slice));
  }
  return join_columns(slices, name);
}

std::vector<std::string> column_names(const Node& frame, const std::vector<Node>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Node& column : columns) names.push_back(column_name(frame, column));
  return names;
}

std::vector<Node> named_columns(const Node& frame, const std::vector<std::string>& wanted) {
  std::vector<Node> columns;
  const std::vector<Node> converted = pandas_columns(frame);
  const std::vector<std::string> names =
      converted.empty() ? frame.member_names() : column_names(frame, converted);
  for (const std::string& name : wanted) {
    const std::optional<size_t> position = find_name(names, name, frame.label());
    const std::optional<Node> column = position && !converted.empty()
                                           ? converted[*position]
                                           : find_node(frame, position ? names[*position] : name);
    if (!column) refuse("{}: has no column \"{}\"; it has {}", frame.label(), name, list_some(names));
    columns.push_back(*column);
  }
  return columns;
}

std::vector<Node> default_columns(const Node& frame, const std::vector<std::string>& set_aside) {
  std::vector<Node> columns = frame_columns(frame);
  std::erase_if(columns, [&](const Node& column) {
    return column.is_index || std::any_of(set_aside.begin(), set_aside.end(), [&](const std::string& name) {
             return equal_ignoring_case(name, column_name(frame, column)) || name == column.path ||
                    name == "/" + column.path;
           });
  });
  std::vector<Node> usable = columns;
  std::erase_if(usable, [](const Node& column) { return !objection_to_column(column).empty(); });
  if (usable.empty())
    refuse("{}: has no columns of numbers; it holds {}", frame.label(), list_some(frame.member_names()));
  // The members of a plain group have no order, and seldom are all coordinates.
  if (usable.size() < columns.size() || (frame.is_group() && !is_data_frame(frame))) {
    refuse("{}: choose its coordinates with --columns, from {}", frame.label(),
           list_some(column_names(frame, usable)));
  }
  return columns;
}

/// The fields of nested records, in order.
void append_leaves(const Node& column, std::vector<Node>& leaves) {
  if (!column.is(Element::Kind::record)) return leaves.push_back(column);
  for (const Node& field : frame_columns(column)) append_leaves(field, leaves);
}

/// Takes the requested columns of a matrix, by number or by the names of its variables.
Samples matrix_samples(const Node& node, const TablePtr& matrix, const Request& request) {
  std::vector<std::string> names =
      request.orientation.reversed ? std::vector<std::string>{} : variable_names(node);
  if (std::ssize(names) != matrix->width())
    return {.table = pick_numbered_columns(matrix, request.columns), .dataset = node.path};
  if (request.columns.empty()) return {.table = matrix, .dataset = node.path, .names = std::move(names)};

  // A quick way to the names that are spelt exactly and occur once, since all genes may be asked for.
  std::unordered_map<std::string_view, std::optional<size_t>> places;
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto [place, is_new] = places.try_emplace(names[i], i); !is_new) place->second.reset();
  }
  Samples samples{.dataset = node.path};
  std::vector<Index> columns;
  for (const std::string& name : request.columns) {
    const std::optional<size_t> place = places[name] ? places[name] : find_name(names, name, node.label());
    const std::optional<Stride> taken =
        place ? Stride{static_cast<Index>(*place), 1} : parse_numbered_columns(name, matrix->width());
    if (!taken) refuse("{}: has no column \"{}\"; it has {}", node.label(), name, list_some(names));
    for (Index i = 0; i < taken->count; ++i) {
      columns.push_back(taken->at(i));
      samples.names.push_back(names[taken->at(i)]);
    }
  }
  samples.table = join_columns({{matrix, std::move(columns)}}, node.label());
  return samples;
}

SessionPtr small_session() { return std::make_shared<Session>(Runtime{.memory = Index{1} << 30}); }

std::vector<double> read_all_values(const Table& table) {
  if (table.rows() * table.width() > kMostDescribingValues) refuse("{}: is too large", table.info().name);
  return table.read_vector(0, table.rows());
}

}  // namespace

std::string objection_to_column(const Node& node) {
  if (node.is_group()) return "is a group, not a dataset";
  if (!node.categories.empty()) return "holds categories, not numbers";
  if (node.is(Element::Kind::number)) return objection_to(node);
  const auto is_numeric = [](const Node& field) { return objection_to_column(field).empty(); };
  if (node.is(Element::Kind::record)) {
    const std::vector<Node> fields = frame_columns(node);
    if (std::all_of(fields.begin(), fields.end(), is_numeric)) return {};
  }
  return "holds values of the type " + node.element.type_name + ", not numbers";
}

std::string column_name(const Node& frame, const Node& column) {
  return column.path.substr(std::min(column.path.size(), frame.path_to("").size()));
}

Samples node_samples(const Node& node, const Request& request, const SessionPtr& session) {
  Samples samples{.dataset = node.path};
  Orientation orientation = request.orientation;
  if (const std::optional<SparseLayout> layout = sparse_layout(node)) {
    return matrix_samples(node, sparse_node_table(node, *layout, orientation, session), request);
  }
  if (!node.is_group() && !node.is(Element::Kind::record)) {
    if (!node.categories.empty()) refuse("{}: {}", node.label(), objection_to_column(node));
    orientation.reversed = orientation.reversed != samples_are_columns(node);
    const TablePtr table = is_within_element(node) ? number_table(node, orientation, session)
                                                   : node_column(node, session).values;
    return matrix_samples(node, table, request);
  }
  const std::vector<Node> columns = request.columns.empty() ? default_columns(node, request.set_aside)
                                                            : named_columns(node, request.columns);
  if (columns.size() == 1 && sparse_layout(columns[0])) {
    samples.table = node_samples(columns[0], {.orientation = orientation}, session).table;
    return samples;
  }
  std::vector<Node> leaves;
  for (const Node& column : columns) {
    if (const std::string objection = objection_to_column(column); !objection.empty()) {
      refuse("{}: {}", column.label(), objection);
    }
    append_leaves(column, leaves);
  }
  const auto is_tabular = [](const Node& leaf) { return leaf.item >= 0 || leaf.dataset->shape.size() < 2; };
  if (std::any_of(leaves.begin(), leaves.end(), is_tabular))
    require_plain_orientation(orientation, node.label(), "named columns");
  samples.names = column_names(node, columns);
  samples.table = frame_table(leaves, orientation, node.label(), session);
  return samples;
}

Column node_column(const Node& node, const SessionPtr& session) {
  if (node.is_group() || node.is(Element::Kind::record)) return {node_samples(node, {}, session).table};
  Column column;
  if (node.is(Element::Kind::text)) {
    session->note_file(node.dataset->file);
    column = read_text_column(*node.dataset, node.element, node.item, node.label(), session);
    if (node.mask.empty()) return column;
    column.values = apply_mask(column.values, number_table(require_node(node.top(), node.mask), {}, session));
    return column;
  }
  column.values = number_table(node, {}, session);
  if (!is_within_element(node)) column.values = join_columns({{column.values, {node.item}}}, node.label());
  const std::map<double, std::string>& enumeration = node.element.enumeration;
  if (!node.categories.empty()) {
    column.coded = true;
    column.names = read_small_texts(require_node(node.top(), node.categories));
  } else if (!enumeration.empty() && enumeration.begin()->first >= 0 &&
             enumeration.rbegin()->first < 1 << 16) {
    column.coded = true;
    column.names.resize(static_cast<size_t>(enumeration.rbegin()->first) + 1);
    for (const auto& [value, name] : enumeration) column.names[static_cast<size_t>(value)] = name;
  }
  return column;
}

std::vector<double> read_small_numbers(const Node& node) {
  return read_all_values(*number_table(node, {}, small_session()));
}

std::vector<std::string> read_small_texts(const Node& node) {
  Node plain = node;
  plain.categories.clear();
  const Column column = node_column(plain, small_session());
  std::vector<std::string> texts;
  for (const double value : read_all_values(*column.values)) {
    const bool named = column.coded && value >= 0 && value < std::ssize(column.names);
    texts.push_back(named ? column.names[static_cast<size_t>(value)]
                          : format_number(value, column.values->info().fits_float32));
  }
  return texts;
}

}  // namespace stot::reading
