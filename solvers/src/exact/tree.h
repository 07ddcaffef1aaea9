#pragma once

#include <utility>
#include <vector>

#include "exact/basis.h"

namespace stot::exact {

/// Pivots on a Basis, with exact potentials. `Price` is an unsigned integer: potentials matter only
/// through their differences, so they may wrap around.
///
/// A row's potential follows from its parent's and is never stored, and rows without children are left
/// out of the child lists. A pivot therefore costs nothing for them, however many there are.
template <class Price>
class Tree {
 public:
  /// `price_above(node)` is the integer cost of the arc to the node's parent.
  template <class PriceAbove>
  Tree(Basis& basis, const PriceAbove& price_above)
      : basis_(basis),
        up_(basis.size()),
        down_(basis.size()),
        previous_(basis.size(), kUnlisted),
        queue_(basis.size() + 2),
        paths_{std::vector<Node>(basis.size()), std::vector<Node>(basis.size())} {
    const std::vector<Node> order = basis.top_down();
    up_[basis.root] = {basis.root, 1, 0};
    for (auto node = order.begin() + 1; node != order.end(); ++node) {
      up_[*node] = {basis.parent[*node], 1, price_above(*node)};
      if (!basis.is_row(*node)) down_[*node].potential = up_[*node].price - of_row(up_[*node].parent);
    }
    for (auto node = order.rbegin(); node + 1 != order.rend(); ++node) {
      up_[up_[*node].parent].size += up_[*node].size;
      list(*node);
    }
  }

  Price of_column(Node column) const { return down_[column].potential; }
  Price of_row(Node row) const { return up_[row].price - of_column(up_[row].parent); }

  /// Brings in an arc of negative reduced cost. Returns the number of nodes that it visited.
  Index pivot(Node row, Node column, Price price, double cost) {
    const Price reduced = price - of_row(row) - of_column(column);
    const BySide<Node> lengths = trace_cycle(row, column);
    const auto [side, leaving] = find_leaving(lengths);
    const Node* path = paths_[side].data();
    const Mass amount = basis_.flow[path[leaving]];
    if (amount != 0) push(lengths, amount);

    const Node moved = up_[path[leaving]].size;
    for (Node k = leaving + 1; k < lengths[side]; ++k) up_[path[k]].size -= moved;
    for (Node k = 0; k < lengths[opposite(side)]; ++k) up_[paths_[opposite(side)][k]].size += moved;
    cut_and_reverse(path, leaving);

    const Price change = side == kColumns ? reduced : -reduced;
    const Index visited = 2 * moved <= basis_.size() ? shift(path[0], change) : shift(basis_.root, -change);
    const Node anchor = side == kRows ? column : row;
    hang(path[0], {anchor, moved, price}, amount, cost);
    if (anchor != basis_.root && previous_[anchor] == kUnlisted) list(anchor);
    return lengths[kRows] + lengths[kColumns] + visited;
  }

 private:
  static constexpr Node kNone = -1;
  static constexpr Node kUnlisted = -2;

  struct Up {
    Node parent;
    Node size;
    Price price;
  };
  struct Down {
    Node child = kNone;
    Node sibling = kNone;
    Price potential = 0;
  };

  /// Fills paths_ with the nodes from each end up to, but without, the lowest common ancestor. Nodes at
  /// even places are of the path's own side, and their arcs lose flow.
  BySide<Node> trace_cycle(Node row, Node column) {
    Node* const row_path = paths_[kRows].data();
    Node* const column_path = paths_[kColumns].data();
    Node* from_row = row_path;
    Node* from_column = column_path;
    *from_row++ = row;
    const auto climb = [this](Node& node, Node*& path) {
      const Node above = up_[node].parent;
      *path++ = node;
      *path++ = above;
      node = up_[above].parent;
    };
    for (Node other = up_[row].parent; other != column;) {
      if (up_[other].size < up_[column].size) {
        climb(other, from_row);
      } else {
        climb(column, from_column);
      }
    }
    const int met_at_row = from_column != column_path && from_column[-1] == from_row[-1] ? 1 : 0;
    return {static_cast<Node>(from_row - row_path - met_at_row),
            static_cast<Node>(from_column - column_path - met_at_row)};
  }

  /// Of the arcs that run dry, the first one round the cycle from its top.
  std::pair<Side, Node> find_leaving(const BySide<Node>& lengths) const {
    std::pair<Side, Node> leaving;
    Mass least = Mass{1} << 126U;
    for (Node k = 0; k < lengths[kRows]; k += 2) {
      const Mass flow = basis_.flow[paths_[kRows][k]];
      if (flow <= least) {
        least = flow;
        leaving = {kRows, k};
      }
    }
    for (Node k = 0; k < lengths[kColumns] && least != 0; k += 2) {
      const Mass flow = basis_.flow[paths_[kColumns][k]];
      if (flow < least) {
        least = flow;
        leaving = {kColumns, k};
      }
    }
    return leaving;
  }

  void push(const BySide<Node>& lengths, Mass amount) {
    for (const Side side : {kRows, kColumns}) {
      Mass change = -amount;
      for (Node k = 0; k < lengths[side]; ++k, change = -change) basis_.flow[paths_[side][k]] += change;
    }
  }

  /// Cuts the arc above path[last], and makes path[0] the top of the part that comes loose.
  void cut_and_reverse(const Node* path, Node last) {
    const Node former = up_[path[last]].parent;
    const Node moved = up_[path[last]].size;
    for (Node k = 0; k <= last; ++k) unlist(path[k]);
    if (basis_.is_row(former) && down_[former].child == kNone) unlist(former);
    for (Node k = last; k > 0; --k) {
      const Node below = path[k - 1];
      hang(path[k], {below, moved - up_[below].size, up_[below].price}, basis_.flow[below],
           basis_.cost[below]);
    }
  }

  void hang(Node node, const Up& up, Mass flow, double cost) {
    up_[node] = up;
    basis_.parent[node] = up.parent;
    basis_.flow[node] = flow;
    basis_.cost[node] = cost;
    list(node);
  }

  /// Breadth first and without branches, so that the cache misses overlap.
  Index shift(Node top, Price change) {
    Node* const queue = queue_.data();
    Down* const down = down_.data();
    Index end = 1;
    queue[0] = top;
    for (Index next = 0; next < end; ++next) {
      Down& node = down[queue[next]];
      const Node child = node.child;
      const Node sibling = node.sibling;
      node.potential += change;
      queue[end] = child;
      end += child != kNone ? 1 : 0;
      queue[end] = sibling;
      end += sibling != kNone ? 1 : 0;
    }
    return end;
  }

  void list(Node node) {
    if (basis_.is_row(node) && down_[node].child == kNone) return;
    Node& first = down_[up_[node].parent].child;
    down_[node].sibling = first;
    previous_[node] = kNone;
    if (first != kNone) previous_[first] = node;
    first = node;
  }

  void unlist(Node node) {
    const Node previous = std::exchange(previous_[node], kUnlisted);
    if (previous == kUnlisted) return;
    const Node next = std::exchange(down_[node].sibling, kNone);
    (previous == kNone ? down_[up_[node].parent].child : down_[previous].sibling) = next;
    if (next != kNone) previous_[next] = previous;
  }

  Basis& basis_;
  std::vector<Up> up_;
  std::vector<Down> down_;
  std::vector<Node> previous_;
  std::vector<Node> queue_;
  BySide<std::vector<Node>> paths_;
};

}  // namespace stot::exact
