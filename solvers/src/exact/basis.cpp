#include "exact/basis.h"

#include <algorithm>

namespace stot::exact {

Basis::Basis(const Masses& masses)
    : long_side(masses.size(kRows) >= masses.size(kColumns) ? kRows : kColumns),
      root(static_cast<Node>(masses.size(opposite(long_side)))),
      spare(lower_node(static_cast<Node>(masses.size(long_side)))),
      parent(size(), root),
      flow(size(), 1),  // The spare node's extra unit keeps it a child of the root.
      cost(size(), 0) {
  std::fill_n(parent.begin(), root, spare);
  for (Node node = 0; node < spare; ++node) {
    if (node != root) flow[node] = masses.of[side_of(node)][line_of(node)];
  }
}

std::vector<Node> Basis::top_down() const {
  std::vector<Node> order{root};
  order.reserve(size());
  std::vector<char> listed(size(), 0);
  listed[root] = 1;
  for (Node start = 0; start < size(); ++start) {
    const Index first = std::ssize(order);
    for (Node node = start; listed[node] == 0; node = parent[node]) {
      listed[node] = 1;
      order.push_back(node);
    }
    std::reverse(order.begin() + first, order.end());
  }
  return order;
}

Mass Basis::stranded() const {
  const Mass total = flow[spare] - 1;
  Mass left = 0;
  for (Node node = lower_node(0); node < spare; ++node) left += parent[node] == root ? flow[node] : 0;
  constexpr int kTrustedBits = 50;
  if (left == 0 || left > total >> (kTrustedBits - 1)) return left;

  // Two far clusters that balance up to the last bit of their weights are meant to balance.
  std::vector<Mass> moved_below(size(), 0);
  const std::vector<Node> order = top_down();
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (is_spare(*node)) continue;
    if (!hangs_from_spare(*node)) {
      moved_below[parent[*node]] += moved_below[*node] + flow[*node];
    } else if (flow[*node] > moved_below[*node] >> kTrustedBits) {
      return left;
    }
  }
  return 0;
}

void Basis::exchange(Archive archive) {
  archive.field("parent", parent);
  archive.field("cost", cost);
  constexpr int kLimbs = 3;
  constexpr int kLimbBits = 42;
  std::vector<std::int64_t> limbs;
  for (const Mass mass : flow) {
    for (int k = 0; k < kLimbs; ++k) limbs.push_back((mass >> (k * kLimbBits)) % (Mass{1} << kLimbBits));
  }
  archive.field("flow", limbs);
  for (Index node = 0; node < size(); ++node) {
    flow[node] = 0;
    for (int k = 0; k < kLimbs; ++k) flow[node] += Mass{limbs.at(node * kLimbs + k)} << (k * kLimbBits);
  }
}

}  // namespace stot::exact
