#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "exact/tree.h"
#include "stot/core/lowest_entry.h"
#include "stot/core/random.h"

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
      const Signed<Price> reduced = reduced_cost(tree, arcs_[k]);
      place = reduced < least ? k : place;
      least = std::min(least, reduced);
    }
    return {arcs_[place].lower, arcs_[place].upper, arcs_[place].price, least, origin(place)};
  }

  /// The arcs that are nearest to entering, with the tree's arcs that they would replace.
  ArcList sifted(const Tree<Price>& tree) const {
    constexpr Index kSamples = 1024;
    constexpr Index kKeptOneIn = 16;
    const auto in_tree = [&](const Entry& arc) { return tree.has_arc(arc.lower, arc.upper); };
    std::vector<Signed<Price>> samples{0};
    for (Index k = 0; k < kSamples; ++k) {
      const Entry& arc = arcs_[mix_key(0, k) % arcs_.size()];
      if (!in_tree(arc)) samples.push_back(reduced_cost(tree, arc));
    }
    const auto cut = samples.begin() + std::ssize(samples) / kKeptOneIn;
    std::nth_element(samples.begin(), cut, samples.end());
    const auto is_near = [&](const Entry& arc) { return reduced_cost(tree, arc) < *cut && !in_tree(arc); };

    std::vector<char> may_move(tree.size(), 0);
    for (const Entry& arc : arcs_) may_move[arc.lower] |= is_near(arc) ? 1 : 0;
    ArcList kept(0);
    for (Index k = 0; k < size(); ++k) {
      if (may_move[arcs_[k].lower] == 0 || !(in_tree(arcs_[k]) || is_near(arcs_[k]))) continue;
      kept.arcs_.push_back(arcs_[k]);
      kept.origins_.push_back(origin(k));
    }
    return kept;
  }

 private:
  struct Entry {
    Node lower;
    Node upper;
    Price price;
  };

  static Signed<Price> reduced_cost(const Tree<Price>& tree, const Entry& arc) {
    return static_cast<Signed<Price>>(arc.price - tree.of_lower(arc.lower) - tree.of_upper(arc.upper));
  }
  Index origin(Index place) const { return origins_.empty() ? place : origins_[place]; }

  std::vector<Entry> arcs_;
  std::vector<Index> origins_;  ///< Of sifted arcs: their places in the first list.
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
    return std::min(std::clamp<Index>(8 * wanted / width_, 1, kMostRows) * width_, size() - first);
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

/// Block search, with blocks that take about as long as a pivot.
template <class Price, class CostOf>
class BlockSearch {
 public:
  /// `cost_of` gives an entering arc's real cost.
  BlockSearch(Tree<Price>& tree, Signed<Price> threshold, CostOf cost_of)
      : tree_(tree), threshold_(threshold), cost_of_(std::move(cost_of)) {}

  /// Pivots until no reduced cost is below -threshold, or for a fraction of a second and returns false.
  template <class Arcs>
  bool run(const Arcs& arcs, Index& cursor) {
    Index waste = 0;  // The work in blocks without a pivot, less all other work.
    for (Index fruitless = 0; fruitless < arcs.size();) {
      if (work_ > kWorkPerCall) return false;
      if (cursor >= arcs.size()) cursor = 0;
      const Index block = arcs.block(cursor, kLeastBlock + static_cast<Index>(pivot_work_));
      const Entering<Price> entering = arcs.best(tree_, cursor, block);
      cursor += block;
      work_ += block;
      if (entering.reduced >= -threshold_) {
        fruitless += block;
        continue;
      }
      waste = std::max<Index>(0, waste + fruitless - block - pivot(entering));
      fruitless = 0;
      if constexpr (std::is_same_v<Arcs, ArcList<Price>>) {
        if (waste > arcs.size() && arcs.size() > kLeastToSift) {
          run_on_sifted(arcs);
          waste = 0;
        }
      }
    }
    return true;
  }

 private:
  static constexpr Index kWorkPerCall = 150'000'000;
  static constexpr Index kLeastBlock = 32;
  static constexpr Index kLeastToSift = 4096;

  /// Arcs worth a pivot have become rare, so the search narrows to where they are likely.
  void run_on_sifted(const ArcList<Price>& arcs) {
    const ArcList<Price> near = arcs.sifted(tree_);
    work_ += 2 * arcs.size();
    Index cursor = 0;
    if (2 * near.size() < arcs.size()) run(near, cursor);
  }

  Index pivot(const Entering<Price>& arc) {
    const Index visited = tree_.pivot(arc.lower, arc.upper, arc.price, cost_of_(arc));
    pivot_work_ += (static_cast<double>(visited) - pivot_work_) / 64;
    work_ += visited;
    return visited;
  }

  Tree<Price>& tree_;
  Signed<Price> threshold_;
  CostOf cost_of_;
  Index work_ = 0;
  double pivot_work_ = 0;
};

}  // namespace stot::exact
