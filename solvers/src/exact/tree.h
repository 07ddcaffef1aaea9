#pragma once

#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "exact/basis.h"

namespace stot::exact {

template <class Price>
using Signed = std::conditional_t<sizeof(Price) == sizeof(std::int64_t), std::int64_t, __int128_t>;

/// Pivots on a Basis, with exact potentials. `Price` is an unsigned integer: potentials matter only
/// through their differences, so they may wrap around.
///
/// A lower node's potential follows from its parent's and is never stored, and those without children are
/// left out of the child lists. A pivot therefore costs nothing for them, however many there are.
template <class Price>
class Tree {
 public:
  /// `price_above(node)` is the integer cost of the arc to the node's parent.
  template <class PriceAbove>
  Tree(Basis& basis, const PriceAbove& price_above)
      : basis_(basis),
        up_(basis.size()),
        down_(basis.size()),
        potentials_(basis.size()),
        previous_(basis.size(), kUnlisted),
        queue_(basis.size() + 2),
        paths_{std::vector<Node>(basis.size()), std::vector<Node>(basis.size())} {
    const std::vector<Node> order = basis.top_down();
    up_[basis.root] = {basis.root, 1, 0};
    for (auto node = order.begin() + 1; node != order.end(); ++node) {
      up_[*node] = {basis.parent[*node], 1, price_above(*node)};
      if (!basis.is_lower(*node)) potentials_[*node] = up_[*node].price - of_lower(up_[*node].parent);
    }
    for (auto node = order.rbegin(); node + 1 != order.rend(); ++node) {
      up_[up_[*node].parent].size += up_[*node].size;
      list(*node);
    }
  }

  Node size() const { return basis_.size(); }
  bool has_arc(Node lower, Node upper) const {
    return up_[lower].parent == upper || up_[upper].parent == lower;
  }
  Price of_upper(Node upper) const { return potentials_[upper]; }
  std::span<const Price> of_uppers() const { return std::span(potentials_).first(basis_.root + 1); }
  Price of_lower(Node lower) const { return up_[lower].price - of_upper(up_[lower].parent); }

  /// Brings in an arc of negative reduced cost. Returns the number of nodes that it visited.
  Index pivot(Node lower, Node upper, Price price, double cost) {
    const Price reduced = price - of_lower(lower) - of_upper(upper);
    const BySide<Node> lengths = trace_cycle(lower, upper);
    const auto [side, leaving] = find_leaving(lengths);
    const Node* path = paths_[side].data();
    const Mass amount = basis_.flow[path[leaving]];
    if (amount != 0) push(lengths, amount);

    const Node moved = up_[path[leaving]].size;
    for (Node k = leaving + 1; k < lengths[side]; ++k) up_[path[k]].size -= moved;
    for (Node k = 0; k < lengths[opposite(side)]; ++k) up_[paths_[opposite(side)][k]].size += moved;
    cut_and_reverse(path, leaving);

    const Price change = side == kUpper ? reduced : -reduced;
    const Index visited = 2 * moved <= basis_.size() ? shift(path[0], change) : shift(basis_.root, -change);
    const Node anchor = side == kLower ? upper : lower;
    hang(path[0], {anchor, moved, price}, amount, cost);
    if (anchor != basis_.root && previous_[anchor] == kUnlisted) list(anchor);
    return lengths[kLower] + lengths[kUpper] + visited;
  }

 private:
  // The two halves of a cycle, by the end of the entering arc at which they start.
  static constexpr Side kLower = kRows;
  static constexpr Side kUpper = kColumns;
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
  };

  /// Fills paths_ with the nodes from each end up to, but without, the lowest common ancestor. Nodes at
  /// even places are of the same kind as their end, and their arcs lose flow.
  BySide<Node> trace_cycle(Node lower, Node upper) {
    Node* const lower_path = paths_[kLower].data();
    Node* const upper_path = paths_[kUpper].data();
    Node* from_lower = lower_path;
    Node* from_upper = upper_path;
    *from_lower++ = lower;
    const auto climb = [this](Node& node, Node*& path) {
      const Node above = up_[node].parent;
      *path++ = node;
      *path++ = above;
      node = up_[above].parent;
    };
    for (Node other = up_[lower].parent; other != upper;) {
      if (up_[other].size < up_[upper].size) {
        climb(other, from_lower);
      } else {
        climb(upper, from_upper);
      }
    }
    const int met_at_lower = from_upper != upper_path && from_upper[-1] == from_lower[-1] ? 1 : 0;
    return {static_cast<Node>(from_lower - lower_path - met_at_lower),
            static_cast<Node>(from_upper - upper_path - met_at_lower)};
  }

  /// Of the arcs that run dry, the first one round the cycle from its top.
  std::pair<Side, Node> find_leaving(const BySide<Node>& lengths) const {
    std::pair<Side, Node> leaving;
    Mass least = Mass{1} << 126U;
    for (Node k = 0; k < lengths[kLower]; k += 2) {
      const Mass flow = basis_.flow[paths_[kLower][k]];
      if (flow <= least) {
        least = flow;
        leaving = {kLower, k};
      }
    }
    for (Node k = 0; k < lengths[kUpper] && least != 0; k += 2) {
      const Mass flow = basis_.flow[paths_[kUpper][k]];
      if (flow < least) {
        least = flow;
        leaving = {kUpper, k};
      }
    }
    return leaving;
  }

  void push(const BySide<Node>& lengths, Mass amount) {
    for (const Side side : {kLower, kUpper}) {
      Mass change = -amount;
      for (Node k = 0; k < lengths[side]; ++k, change = -change) basis_.flow[paths_[side][k]] += change;
    }
  }

  /// Cuts the arc above path[last], and makes path[0] the top of the part that comes loose.
  void cut_and_reverse(const Node* path, Node last) {
    const Node former = up_[path[last]].parent;
    const Node moved = up_[path[last]].size;
    for (Node k = 0; k <= last; ++k) unlist(path[k]);
    if (basis_.is_lower(former) && down_[former].child == kNone) unlist(former);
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
    Price* const potentials = potentials_.data();
    const Down* const down = down_.data();
    Index end = 1;
    queue[0] = top;
    for (Index next = 0; next < end; ++next) {
      const Down& node = down[queue[next]];
      const Node child = node.child;
      const Node sibling = node.sibling;
      potentials[queue[next]] += change;
      queue[end] = child;
      end += child != kNone ? 1 : 0;
      queue[end] = sibling;
      end += sibling != kNone ? 1 : 0;
    }
    return end;
  }

  void list(Node node) {
    if (basis_.is_lower(node) && down_[node].child == kNone) return;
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
  std::vector<Price> potentials_;  ///< Meaningful for upper nodes only.
  std::vector<Node> previous_;
  std::vector<Node> queue_;
  BySide<std::vector<Node>> paths_;
};

}  // namespace stot::exact
