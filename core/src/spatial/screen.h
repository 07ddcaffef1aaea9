#pragma once

#include <vector>

#include "spatial/box.h"
#include "stot/core/cost.h"

namespace stot::spatial {

using Targets = std::vector<std::int32_t>;

/// Which targets a row needs: its `best` few, or else those whose share is above `least_ratio` times
/// their weight. The others then hold less than that ratio of the row, and miss less than it of their mass.
struct Need {
  Index best = 0;
  double least_ratio = 0;
};

/// Finds the targets that any row in a box can need, from their reduced costs r_j at its centre c.
///
/// For a bilinear cost, r_j(x) - r_k(x) differs from its value at c by a multiple of <x - c, y_j - y_k>,
/// which is small exactly for the targets that compete. A distance changes by at most the box's radius.
class Screen {
 public:
  static bool takes(const Cost& cost, Index dimension);

  Screen(const Measure& target, const Cost& cost);

  /// The targets that have weight.
  const Targets& all() const { return all_; }
  auto embedded() const { return table_.leftCols(dimension_); }
  void set_potential(const Vector& potential, double epsilon);

  struct Kept {
    Targets positions;  ///< In `candidates`.
    Index at_centre;    ///< How many of them a row at the box's centre would need.
  };
  Kept keep(const Box& rows, const Targets& candidates, const Need& need) const;
  /// The share of all targets that keep() would keep, judged from a sample of them.
  double kept_share(const Box& rows, Need need) const;

 private:
  template <class F, Index kDimension>
  class Trial;

  const Cost& cost_;
  Index dimension_;
  Matrix table_;  ///< Per target: its embedded point, g_j + epsilon log b_j, and log b_j.
  Targets all_;
  Targets sample_;
  double epsilon_ = 0;
};

}  // namespace stot::spatial
