#include "exact/simplex.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "exact/arc_search.h"

namespace stot::exact {
namespace {

/// Rounds costs to integers so small that no sum along a path overflows.
template <class Price>
class CostGrid {
 public:
  /// Costs above `highest` are cut to it.
  CostGrid(double lowest, double highest, Index longest_path)
      : highest_(highest),
        inverse_unit_(std::ldexp(1.0, -1 - std::ilogb(std::max({highest, -lowest, 0x1p-1000})))),
        steps_(std::ldexp(1.0, static_cast<int>(8 * sizeof(Price)) - 2 -
                                   static_cast<int>(std::bit_width<std::uint64_t>(longest_path)))) {}

  Price price(double cost) const {
    return static_cast<Signed<Price>>(std::min(cost, highest_) * inverse_unit_ * steps_);
  }
  double cost(Price price) const {
    return static_cast<double>(static_cast<Signed<Price>>(price)) / steps_ / inverse_unit_;
  }

 private:
  double highest_;
  double inverse_unit_;
  double steps_;
};

template <class Price>
ArcList<Price> list_arcs(const Basis& basis, const std::vector<Arc>& pool, const BySide<Vector>& caps,
                         const CostGrid<Price>& grid) {
  const Side lower = basis.long_side;
  const Side upper = opposite(lower);
  ArcList<Price> arcs(std::ssize(pool) + basis.size());
  for (const Arc& arc : pool)
    arcs.add(basis.lower_node(arc.ends[lower]), arc.ends[upper], grid.price(arc.cost));
  for (Node i = 0; i < caps[lower].size(); ++i)
    arcs.add(basis.lower_node(i), basis.root, grid.price(caps[lower][i]));
  for (Node j = 0; j < basis.root; ++j) arcs.add(basis.spare, j, grid.price(caps[upper][j]));
  return arcs;
}

double cost_between(const Matrix& costs, const Basis& basis, Index lower, Index upper) {
  return basis.long_side == kRows ? costs(lower, upper) : costs(upper, lower);
}

ArcTable tabulate_arcs(const Basis& basis, const Matrix& costs, const BySide<Vector>& caps,
                       const CostGrid<ArcTable::Price>& grid) {
  const Vector& lower_caps = caps[basis.long_side];
  const Node width = basis.root;
  ArcTable table(basis);
  for (Index i = 0; i < lower_caps.size(); ++i) {
    ArcTable::Price* const row = table.row(i);
    for (Node j = 0; j < width; ++j) row[j] = grid.price(cost_between(costs, basis, i, j));
    row[width] = grid.price(lower_caps[i]);
  }
  ArcTable::Price* const last = table.row(lower_caps.size());
  for (Node j = 0; j < width; ++j) last[j] = grid.price(caps[opposite(basis.long_side)][j]);
  last[width] = 0;
  return table;
}

}  // namespace

void Simplex::set_caps(const BySide<Vector>& centres, const BySide<Vector>& room) {
  reach_ = 0;
  for (const Side side : {kRows, kColumns}) {
    caps_[side] = centres[side] + room[side];
    reach_ = std::max({reach_, caps_[side].cwiseAbs().maxCoeff(), room[side].maxCoeff()});
  }
  if (potentials_[kRows].size() == 0) potentials_ = centres;
}

void Simplex::add_arcs(const std::vector<Arc>& arcs) {
  const Side lower = basis_.long_side;
  const std::array<const std::vector<Arc>*, 2> lists{&pool_, &arcs};
  std::vector<Index> starts(caps_[lower].size() + 1, 0);
  for (const auto* list : lists) {
    for (const Arc& arc : *list) ++starts[arc.ends[lower] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Arc> merged(starts.back());
  for (const auto* list : lists) {
    for (const Arc& arc : *list) merged[starts[arc.ends[lower]]++] = arc;
  }
  std::vector<Node> last_partner(basis_.root, -1);
  Index kept = 0;
  for (const Arc& arc : merged) {
    merged[kept] = arc;
    kept +=
        std::exchange(last_partner[arc.ends[opposite(lower)]], arc.ends[lower]) != arc.ends[lower] ? 1 : 0;
  }
  merged.resize(kept);
  pool_ = std::move(merged);
  trim_pool();
}

void Simplex::trim_pool() {
  const Index limit = kPoolPerLine * basis_.size();
  if (std::ssize(pool_) <= limit) return;
  const auto reduced = [this](const Arc& arc) {
    return arc.cost - potentials_[kRows][arc.ends[kRows]] - potentials_[kColumns][arc.ends[kColumns]];
  };
  std::vector<double> ranks(pool_.size());
  std::transform(pool_.begin(), pool_.end(), ranks.begin(), reduced);
  std::nth_element(ranks.begin(), ranks.begin() + limit, ranks.end());
  const double cut = ranks[limit];
  Index ties = limit - std::count_if(ranks.begin(), ranks.begin() + limit, [&](double r) { return r < cut; });
  std::erase_if(pool_,
                [&](const Arc& arc) { return reduced(arc) > cut || (reduced(arc) == cut && --ties < 0); });
}

bool Simplex::optimise(double tolerance) {
  return wide_ ? optimise_with<__uint128_t>(tolerance) : optimise_with<std::uint64_t>(tolerance);
}

template <class Price>
bool Simplex::optimise_with(double tolerance) {
  double lowest = std::min(lowest_cost_, *std::min_element(basis_.cost.begin(), basis_.cost.end()));
  for (const Arc& arc : pool_) lowest = std::min(lowest, arc.cost);
  // An arc that costs more than two caps is in no optimal basis, so its exact cost does not matter.
  const CostGrid<Price> grid(lowest, 3 * reach_, 2 * Index{basis_.root} + 4);
  Tree<Price> tree(basis_, [&](Node node) -> Price {
    if (node == basis_.spare) return 0;
    return grid.price(basis_.hangs_from_spare(node) ? caps_[basis_.side_of(node)][basis_.line_of(node)]
                                                    : basis_.cost[node]);
  });

  const auto search = [&](const auto& arcs, const auto& cost_of) {
    const auto real_cost = [&](const Entering<Price>& arc) {
      return basis_.is_spare(arc.lower) || basis_.is_spare(arc.upper) ? 0 : cost_of(arc);
    };
    return BlockSearch(tree, grid.price(tolerance), real_cost).run(arcs, cursor_);
  };
  bool optimal = false;
  if (all_costs_ == nullptr || wide_) {
    optimal =
        search(list_arcs(basis_, pool_, caps_, grid), [&](const auto& arc) { return pool_[arc.place].cost; });
  } else if constexpr (std::is_same_v<Price, ArcTable::Price>) {
    optimal = search(tabulate_arcs(basis_, *all_costs_, caps_, grid), [&](const auto& arc) {
      return cost_between(*all_costs_, basis_, basis_.line_of(arc.lower), arc.upper);
    });
  }

  slack_ = tolerance + grid.cost(2);
  const Price origin = tree.of_upper(basis_.root);
  for (Node node = 0; node < basis_.spare; ++node) {
    if (node == basis_.root) continue;
    potentials_[basis_.side_of(node)][basis_.line_of(node)] =
        grid.cost(basis_.is_lower(node) ? tree.of_lower(node) + origin : tree.of_upper(node) - origin);
  }
  return optimal;
}

void Simplex::exchange(Archive archive) {
  basis_.exchange(archive.part("basis"));
  std::vector<double> fields;
  fields.reserve(3 * pool_.size());
  for (const Arc& arc : pool_) {
    fields.insert(fields.end(), {1.0 * arc.ends[kRows], 1.0 * arc.ends[kColumns], arc.cost});
  }
  archive.field("pool", fields);
  pool_.resize(fields.size() / 3);
  for (Index k = 0; k < std::ssize(pool_); ++k) {
    pool_[k] = Arc::between(kRows, static_cast<Index>(fields[3 * k]), static_cast<Index>(fields[3 * k + 1]),
                            fields[3 * k + 2]);
  }
  exchange_sides(archive.part("caps"), caps_);
  exchange_sides(archive.part("potentials"), potentials_);
  archive.field("reach", reach_);
  archive.field("slack", slack_);
  archive.field("wide", wide_);
  archive.field("cursor", cursor_);
}

void exchange_sides(Archive archive, BySide<Vector>& vectors) {
  archive.field("rows", vectors[kRows]);
  archive.field("columns", vectors[kColumns]);
}

}  // namespace stot::exact
