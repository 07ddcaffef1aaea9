#pragma once

#include <optional>

#include "exact/pricer.h"
#include "exact/simplex.h"

namespace stot::exact {

struct Start {
  Vector potential;       ///< Of the columns.
  std::vector<Arc> arcs;  ///< For the pool, beside the cheapest under the potential.
  double blur = 0;        ///< The epsilon at which the potential was found.
  double pairs = 0;       ///< The work that it took.
};

/// Column generation: solves on a pool of arcs, prices all pairs, adds the violated ones, and repeats.
/// All masses must be positive.
class Rounds {
 public:
  /// The arcs per line that a query asks for.
  static constexpr Index kArcsPerQuery = 8;

  enum class Phase { seeding, pivoting, pricing, optimal, stalled };

  Rounds(Masses masses, Pricer& pricer);

  Phase phase() const { return phase_; }
  bool finished() const { return phase_ >= Phase::optimal; }
  /// The first step, which may be left to step() for a cold start.
  double seed(Start start);
  /// The passes that the next step takes at least.
  double passes_ahead() const {
    return phase_ == Phase::pivoting || finished()                   ? 0
           : phase_ == Phase::seeding && pricer_.stored() == nullptr ? 3
                                                                     : 1;
  }
  /// Returns the pairs evaluated. If the pricer throws, nothing has changed.
  double step();

  /// Feasible, and the best so far. The rows' are empty until the first step.
  const BySide<Vector>& duals() const { return duals_; }
  double lower_bound() const { return lower_bound_; }
  /// A lower bound from feasible potentials, rounded down.
  double dual_value(Side side, const Vector& floors, const Vector& other) const;
  double slack() const { return simplex_.slack(); }
  /// The cost of the mass that has real arcs, and the share that has none.
  double routed_cost() const { return tally().cost; }
  double stranded_share() const { return masses_.share(simplex_.basis().stranded()); }
  /// A feasible plan. Stranded mass is paired off in order, and the pricer asked for its costs.
  std::vector<Shipment> plan() const;

  void exchange(Archive archive);

 private:
  struct Tally {
    double cost = 0;
    double magnitude = 0;  ///< The same with absolute costs.
    double largest = 0;
    double smallest = kInfinity;  ///< Of those that are not zero.
  };

  double seed_from_stored(const Matrix& costs);

  double price();
  void pivot();
  Query query(Side side, const BySide<Vector>& potentials) const;
  void keep_duals(Side side, const Vector& floors, const Vector& other, bool always);
  void loosen_caps(double violated, bool improved);
  void conclude();
  void set_caps(BySide<Vector> centres);
  Tally tally() const;

  Masses masses_;
  Pricer& pricer_;
  Simplex simplex_;
  BySide<Vector> weights_;
  Side long_side_;

  Phase phase_ = Phase::seeding;
  double radius_ = 0;  ///< How far a potential may rise in a round.
  double margin_ = 0;  ///< Arcs this close to being violated join the pool too.
  double scale_ = 0;   ///< Of the answer. Tolerances are relative to it.

  double polished_scale_ = kInfinity;  ///< Finite once the potentials are being cut down to size.
  double polished_largest_ = 0;
  BySide<Vector> duals_;
  double lower_bound_ = -kInfinity;
};

}  // namespace stot::exact
