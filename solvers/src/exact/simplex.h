#pragma once

#include <vector>

#include "exact/basis.h"

namespace stot::exact {

/// A network simplex on a changing pool of arcs, which keeps its basis throughout.
///
/// Any line may leave mass stranded at the price of its cap. That makes every pool feasible, and keeps
/// each potential below its cap, so caps are also a trust region. Costs are rounded to integers on the
/// scale of the caps and pivots are exact, so the method ends without a limit on iterations.
class Simplex {
 public:
  /// The pool is trimmed to this many arcs per line of the problem.
  static constexpr Index kPoolPerLine = 12;

  /// If `all_costs` is given, every arc counts as in the pool until widen().
  Simplex(const Masses& masses, const Matrix* all_costs)
      : basis_(masses),
        all_costs_(all_costs),
        lowest_cost_(all_costs != nullptr ? all_costs->minCoeff() : 0) {}

  /// Sets each cap `room` above a centre.
  void set_caps(const BySide<Vector>& centres, const BySide<Vector>& room);
  /// Arcs that are not cheap under the present potentials may be dropped to make room.
  void add_arcs(const std::vector<Arc>& arcs);
  /// From now on, works with 128-bit costs.
  void widen() { wide_ = true; }

  /// Pivots for a fraction of a second at most. True once no reduced cost in the pool is below -slack().
  bool optimise(double tolerance);
  /// The last tolerance, with what rounding the costs adds.
  double slack() const { return slack_; }

  const Basis& basis() const { return basis_; }
  const BySide<Vector>& potentials() const { return potentials_; }
  void exchange(Archive archive);

 private:
  template <class Price>
  bool optimise_with(double tolerance);
  void trim_pool();

  Basis basis_;
  const Matrix* all_costs_;
  double lowest_cost_;
  std::vector<Arc> pool_;  ///< Sorted by lower node.
  BySide<Vector> caps_;
  BySide<Vector> potentials_;
  double reach_ = 0;  ///< Positive, and no cap is larger in magnitude.
  double slack_ = 0;
  bool wide_ = false;
  Index cursor_ = 0;
};

void exchange_sides(Archive archive, BySide<Vector>& vectors);

}  // namespace stot::exact
