#pragma once

#include <vector>

#include "driver/archive.h"
#include "exact/network.h"

namespace stot::exact {

using Node = std::int32_t;

/// A spanning tree of the network with its flows: a vertex of the transport polytope.
///
/// The lines of the shorter side are the upper nodes, and those of the longer side the lower nodes. Each
/// kind has a spare node, and the upper one is the root. Mass that has no real arc yet is stranded: it
/// flows between its line and the spare node of the other kind. Only an upper node's arc to its parent may
/// carry no flow, which keeps degenerate pivots from cycling.
struct Basis {
  /// All mass starts out stranded.
  explicit Basis(const Masses& masses);

  Node size() const { return spare + 1; }
  bool is_lower(Node node) const { return node > root; }
  bool is_spare(Node node) const { return node == root || node == spare; }
  bool hangs_from_spare(Node node) const { return is_spare(parent[node]); }
  Side side_of(Node node) const { return is_lower(node) ? long_side : opposite(long_side); }
  Node line_of(Node node) const { return is_lower(node) ? node - root - 1 : node; }
  Node lower_node(Node line) const { return root + 1 + line; }
  Arc arc_above(Node node) const {
    return Arc::between(side_of(node), line_of(node), line_of(parent[node]), cost[node]);
  }

  /// All nodes, each after its parent.
  std::vector<Node> top_down() const;
  /// One side's stranded mass; 0 if all of it is explained by the rounding of float64 weights.
  Mass stranded() const;
  void exchange(Archive archive);

  Side long_side;
  Node root;
  Node spare;  ///< The lower one, and the last node.
  // Of the arc from each node to its parent.
  std::vector<Node> parent;
  std::vector<Mass> flow;
  std::vector<double> cost;
};

}  // namespace stot::exact
