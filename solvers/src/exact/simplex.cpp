#include "exact/simplex.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "exact/tree.h"
#include "exact/tune.h"

namespace stot::exact {
namespace {

/// Arcs scanned and nodes visited in one call of optimise().
constexpr Index kWorkPerCall = 150'000'000;

/// Rounds costs to integers so small that no sum along a path overflows.
template <class Signed>
class CostGrid {
 public:
  /// Costs above `highest` are cut to it.
  CostGrid(double lowest, double highest, Index longest_path)
      : highest_(highest),
        unit_(std::ldexp(1.0, std::ilogb(std::max(highest, -lowest)) + 1)),
        steps_(std::ldexp(1.0, static_cast<int>(8 * sizeof(Signed)) - 2 -
                                   static_cast<int>(std::bit_width<std::uint64_t>(longest_path)))) {}

  Signed price(double cost) const { return static_cast<Signed>(std::min(cost, highest_) / unit_ * steps_); }
  double cost(Signed price) const { return static_cast<double>(price) / steps_ * unit_; }

 private:
  double highest_;
  double unit_;
  double steps_;
};

template <class Price>
struct PricedArc {
  Node row;
  Node column;
  Price price;
};

/// Block search, with blocks that take about as long as a pivot. Returns false if the work ran out.
template <class Price, class Signed, class CostOf>
bool pivot_until_optimal(Tree<Price>& tree, const std::vector<PricedArc<Price>>& arcs, Signed threshold,
                         const CostOf& cost_of, Index& cursor) {
  const Index count = std::ssize(arcs);
  double pivot_work = 0;
  Index fruitless = 0;
  Index pivots = 0, scanned = 0, visits = 0;
  for (Index work = 0; fruitless < count;) {
    if (work > kWorkPerCall) return false;
    if (cursor >= count) cursor = 0;
    const Index block =
        std::min(count - cursor, static_cast<Index>(TUNE("B0", 32) + TUNE("B1", 1) * pivot_work));
    Signed least = -threshold;
    Index best = -1;
    for (Index k = cursor; k < cursor + block; ++k) {
      const PricedArc<Price>& arc = arcs[k];
      const auto reduced = static_cast<Signed>(arc.price - tree.of_row(arc.row) - tree.of_column(arc.column));
      best = reduced < least ? k : best;
      least = std::min(least, reduced);
    }
    cursor += block;
    work += block;
    scanned += block;
    fruitless += block;
    if (best < 0) continue;
    const Index visited = tree.pivot(arcs[best].row, arcs[best].column, arcs[best].price, cost_of(best));
    pivot_work += (static_cast<double>(visited) - pivot_work) / 64;
    work += visited;
    fruitless = 0;
    ++pivots, visits += visited;
  }
  if (TUNE("V", 0))
    std::fprintf(stderr, "    arcs %ld pivots %ld scanned %ld visits %ld\n", count, pivots, scanned, visits);
  return true;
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
  const Index rows = caps_[kRows].size();
  const std::array<const std::vector<Arc>*, 2> lists{&pool_, &arcs};
  std::vector<Index> starts(rows + 1, 0);
  for (const auto* list : lists) {
    for (const Arc& arc : *list) ++starts[arc.ends[kRows] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Arc> merged(starts.back());
  for (const auto* list : lists) {
    for (const Arc& arc : *list) merged[starts[arc.ends[kRows]]++] = arc;
  }
  std::vector<Node> last_row(caps_[kColumns].size(), -1);
  Index kept = 0;
  for (const Arc& arc : merged) {
    merged[kept] = arc;
    kept += std::exchange(last_row[arc.ends[kColumns]], arc.ends[kRows]) != arc.ends[kRows] ? 1 : 0;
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
  return wide_ ? optimise_with<__uint128_t, __int128_t>(tolerance)
               : optimise_with<std::uint64_t, std::int64_t>(tolerance);
}

template <class Price, class Signed>
bool Simplex::optimise_with(double tolerance) {
  const Node rows = static_cast<Node>(caps_[kRows].size());
  const Node columns = basis_.root;
  double lowest = *std::min_element(basis_.cost.begin(), basis_.cost.end());
  for (const Arc& arc : pool_) lowest = std::min(lowest, arc.cost);
  // An arc that costs more than two caps is in no optimal basis, so its exact cost does not matter.
  const CostGrid<Signed> grid(lowest, 3 * reach_, 2 * Index{std::min(rows, columns)} + 4);

  Tree<Price> tree(basis_, [&](Node node) -> Price {
    if (node == basis_.spare_row) return 0;
    if (!basis_.hangs_from_spare(node)) return grid.price(basis_.cost[node]);
    return grid.price(basis_.is_row(node) ? caps_[kRows][node - basis_.row_node(0)] : caps_[kColumns][node]);
  });
  std::vector<PricedArc<Price>> arcs;
  arcs.reserve(pool_.size() + basis_.size());
  const auto add = [&](Node row, Node column, double cost) {
    arcs.push_back({row, column, static_cast<Price>(grid.price(cost))});
  };
  for (const Arc& arc : pool_) add(basis_.row_node(arc.ends[kRows]), arc.ends[kColumns], arc.cost);
  for (Node i = 0; i < rows; ++i) add(basis_.row_node(i), basis_.root, caps_[kRows][i]);
  for (Node j = 0; j < columns; ++j) add(basis_.spare_row, j, caps_[kColumns][j]);

  const auto cost_of = [this](Index k) { return k < std::ssize(pool_) ? pool_[k].cost : 0.0; };
  const bool optimal = pivot_until_optimal(tree, arcs, grid.price(tolerance), cost_of, cursor_);

  slack_ = tolerance + grid.cost(2);
  const Price origin = tree.of_column(basis_.root);
  for (Node i = 0; i < rows; ++i) potentials_[kRows][i] = grid.cost(tree.of_row(basis_.row_node(i)) + origin);
  for (Node j = 0; j < columns; ++j) potentials_[kColumns][j] = grid.cost(tree.of_column(j) - origin);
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
