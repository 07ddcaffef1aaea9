#include <algorithm>

#include "hdf5/conventions.h"
#include "hdf5/node_tables.h"
#include "storage/refuse.h"
#include "text/pickle.h"

// pandas stores a frame's columns in blocks of one type, with their names and their order on the side.

namespace stot::reading {
namespace {

using NamedColumns = std::vector<std::pair<std::string, Node>>;

/// Times are stored as integers, which nobody means as coordinates.
void mark_times(Node& block, const std::string& type) {
  if (!type.starts_with("datetime") && !type.starts_with("timedelta")) return;
  block.element.kind = Element::Kind::other;
  block.element.type_name = "time";
}

void add_block(NamedColumns& columns, Node block, const std::vector<std::string>& names, Index width) {
  if (std::ssize(names) != width) {
    columns.emplace_back(block.name(), block);
    return;
  }
  for (Index item = 0; item < width; ++item) {
    block.item = item;
    columns.emplace_back(names[item], block);
  }
}

std::vector<Node> in_frame_order(NamedColumns&& columns, const std::vector<std::string>& order,
                                 const Node& frame) {
  std::map<std::string, size_t> positions;
  for (const std::string& name : order) positions.emplace(name, positions.size() + 1);
  std::multimap<size_t, Node*> sorted;
  for (auto& [name, column] : columns) {
    column.path = frame.path_to(name);
    sorted.emplace(positions[name], &column);
  }
  std::vector<Node> nodes;
  for (const auto& entry : sorted) nodes.push_back(std::move(*entry.second));
  return nodes;
}

/// format="table": one compound dataset.
std::vector<Node> table_columns(const Node& group, const Node& table, const Node& frame) {
  NamedColumns columns;
  for (const std::string& field : table.member_names()) {
    Node block = table.member(field);
    block.is_index = field == "index";
    mark_times(block, text_attribute(*table.object, field + "_dtype"));
    if (text_attribute(*table.object, field + "_meta") == "category") {
      block.categories = group.path_to("meta/" + field + "/meta/table/values");
    }
    if (field.starts_with("values_block_")) {
      const std::vector<std::string> names = pickled_names(text_attribute(*table.object, field + "_kind"));
      add_block(columns, block, names, product(block.element.shape));
    } else {
      columns.emplace_back(field, std::move(block));
    }
  }
  // The levels of a MultiIndex are stored as columns.
  const std::vector<std::string> levels = pickled_names(text_attribute(*group.object, "levels"));
  for (auto& [name, column] : columns) {
    column.is_index = column.is_index || std::find(levels.begin(), levels.end(), name) != levels.end();
  }
  // The list of names follows the number of their axis.
  std::vector<std::string> order = pickled_names(text_attribute(*group.object, "non_index_axes"));
  if (!order.empty()) order.erase(order.begin());
  return in_frame_order(std::move(columns), order, frame);
}

std::vector<std::string> axis_names(const Node& group, const std::string& axis) {
  if (group.has_member(axis)) return read_small_texts(group.member(axis));
  std::vector<std::string> names;
  for (int level = 0; group.has_member(fmt::format("{}_level{}", axis, level)); ++level) {
    const std::vector<std::string> values =
        read_small_texts(group.member(fmt::format("{}_level{}", axis, level)));
    const std::vector<double> codes =
        read_small_numbers(group.member(fmt::format("{}_label{}", axis, level)));
    names.resize(codes.size());
    for (size_t i = 0; i < codes.size(); ++i) {
      if (level > 0) names[i] += '/';
      if (codes[i] >= 0 && codes[i] < std::ssize(values)) names[i] += values[static_cast<size_t>(codes[i])];
    }
  }
  return names;
}

/// format="fixed", the default: one matrix per block.
std::vector<Node> fixed_columns(const Node& group) {
  NamedColumns columns;
  for (int number = 0; group.has_member(fmt::format("block{}_values", number)); ++number) {
    Node block = group.member(fmt::format("block{}_values", number));
    const std::vector<std::string> names = axis_names(group, fmt::format("block{}_items", number));
    mark_times(block, text_attribute(*block.object, "value_type"));
    if (block.is(Element::Kind::number) && block.dataset->shape.size() == 2) {
      add_block(columns, block, names, block.dataset->shape[1]);
    } else {
      if (block.element.type_name != "time") block.element.type_name = "pickled Python object";
      for (const std::string& name : names) columns.emplace_back(name, block);
    }
  }
  return in_frame_order(std::move(columns), axis_names(group, "axis0"), group);
}

}  // namespace

std::vector<Node> pandas_columns(const Node& frame) {
  if (frame.is(Element::Kind::record) && frame.name() == "table" &&
      has_attribute(*frame.object, "index_kind")) {
    return table_columns(*find_node(frame.top(), frame.parent_path()), frame, frame);
  }
  if (!frame.is_group()) return {};
  const std::string type = text_attribute(*frame.object, "pandas_type");
  if (type.ends_with("_table") && frame.has_member("table"))
    return table_columns(frame, frame.member("table"), frame);
  if (type == "frame") return fixed_columns(frame);
  if (type == "series" && frame.has_member("values")) return {frame.member("values")};
  return {};
}

}  // namespace stot::reading
