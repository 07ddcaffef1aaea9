#pragma once

#include <vector>

#include "driver/archive.h"
#include "exact/network.h"

namespace stot::exact {

using Node = std::int32_t;

/// A spanning tree of the network with its flows: a vertex of the transport polytope.
///
/// The nodes are the columns, a spare column (the root), the rows and a spare row. Mass that has no real
/// arc yet is stranded: it flows from its row to the spare column, or from the spare row to its column.
/// Only a column's arc to its parent may carry no flow, which keeps degenerate pivots from cycling.
struct Basis {
  /// All mass starts out stranded.
  explicit Basis(const Masses& masses);

  Node size() const { return spare_row + 1; }
  Node row_node(Node row) const { return root + 1 + row; }
  bool is_row(Node node) const { return node > root; }
  bool is_spare(Node node) const { return node == root || node == spare_row; }
  bool hangs_from_spare(Node node) const { return is_spare(parent[node]); }
  Arc arc_above(Node node) const;

  /// All nodes, each after its parent.
  std::vector<Node> top_down() const;
  /// The rows' stranded mass; 0 if all of it is explained by the rounding of float64 weights.
  Mass stranded() const;
  void exchange(Archive archive);

  Node root;
  Node spare_row;
  // Of the arc from each node to its parent.
  std::vector<Node> parent;
  std::vector<Mass> flow;
  std::vector<double> cost;
};

}  // namespace stot::exact
