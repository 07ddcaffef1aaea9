#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "exact/tree.h"
#include "exact/tune.h"
#include "stot/core/lowest_entry.h"

namespace stot::exact {

/// The arc of least reduced cost in a block.
template <class Price>
struct Entering {
  Node lower;
  Node upper;
  Price price;
  Signed<Price> reduced;
  Index place;
};

/// A list of arcs with integer costs. A block is a run of arcs.
template <class Price>
class ArcList {
 public:
  explicit ArcList(Index capacity) { arcs_.reserve(capacity); }
  void add(Node lower, Node upper, Price price) { arcs_.push_back({lower, upper, price}); }

  Index size() const { return std::ssize(arcs_); }
  Index block(Index first, Index wanted) const { return std::min(wanted, size() - first); }

  Entering<Price> best(const Tree<Price>& tree, Index first, Index count) const {
    Signed<Price> least = 0;
    Index place = first;
    for (Index k = first; k < first + count; ++k) {
      const Entry& arc = arcs_[k];
      const auto reduced =
          static_cast<Signed<Price>>(arc.price - tree.of_lower(arc.lower) - tree.of_upper(arc.upper));
      place = reduced < least ? k : place;
      least = std::min(least, reduced);
    }
    return {arcs_[place].lower, arcs_[place].upper, arcs_[place].price, least, place};
  }

 private:
  struct Entry {
    Node lower;
    Node upper;
    Price price;
  };
  std::vector<Entry> arcs_;
};

/// The 64-bit costs of all arcs, the spare nodes' included, with one row per lower node. A block is a run
/// of rows.
class ArcTable {
 public:
  using Price = std::uint64_t;

  explicit ArcTable(const Basis& basis) : width_(basis.root + 1), prices_(width_ * (basis.size() - width_)) {}
  Price* row(Index i) { return &prices_[i * width_]; }

  Index size() const { return prices_.size(); }
  Index block(Index first, Index wanted) const {
    return std::min(std::clamp<Index>(TUNE("D", 8) * wanted / width_, 1, kMostRows) * width_, size() - first);
  }

  Entering<Price> best(const Tree<Price>& tree, Index first, Index count) const {
    std::array<Price, kMostRows> potentials;
    const auto top = static_cast<Node>(width_ + first / width_);
    const auto rows = static_cast<size_t>(count / width_);
    for (size_t i = 0; i < rows; ++i) potentials[i] = tree.of_lower(top + static_cast<Node>(i));
    const auto [reduced, place] = lowest_entry(&prices_[first], {potentials.data(), rows}, tree.of_uppers());
    return {static_cast<Node>(top + place / width_), static_cast<Node>(place % width_),
            prices_[first + place], reduced, first + place};
  }

 private:
  static constexpr Index kMostRows = 64;

  Index width_;
  Eigen::Matrix<Price, Eigen::Dynamic, 1> prices_;
};

/// Block search, with blocks that take about as long as a pivot. `cost_of` gives an entering arc's real
/// cost. Returns false if it stopped after a fraction of a second's work, with more to do.
template <class Price, class Arcs, class CostOf>
bool pivot_until_optimal(Tree<Price>& tree, const Arcs& arcs, Signed<Price> threshold, const CostOf& cost_of,
                         Index& cursor) {
  constexpr Index kWorkPerCall = 150'000'000;
  const Index kLeastBlock = TUNE("B0", 32);
  double pivot_work = 0;
  Index fruitless = 0;
  Index pivots = 0, scanned = 0, visits = 0;
  for (Index work = 0; fruitless < arcs.size();) {
    if (work > kWorkPerCall) return false;
    if (cursor >= arcs.size()) cursor = 0;
    const Index block = arcs.block(cursor, kLeastBlock + static_cast<Index>(TUNE("B1", 1) * pivot_work));
    const Entering<Price> entering = arcs.best(tree, cursor, block);
    cursor += block;
    work += block;
    scanned += block;
    fruitless += block;
    if (entering.reduced >= -threshold) continue;
    const Index visited = tree.pivot(entering.lower, entering.upper, entering.price, cost_of(entering));
    pivot_work += (static_cast<double>(visited) - pivot_work) / 64;
    work += visited;
    fruitless = 0;
    ++pivots, visits += visited;
  }
  if (TUNE("V", 0))
    std::fprintf(stderr, "    arcs %ld pivots %ld scanned %ld visits %ld\n", arcs.size(), pivots, scanned,
                 visits);
  return true;
}

}  // namespace stot::exact
