#pragma once

#include <algorithm>

#include "stot/core/random.h"
#include "stot/core/sketch.h"

namespace stot {

/// SketchRule::draw_row() in a form that a GPU can run too. A row that is left out has the weight 0.
constexpr SketchRule::Row draw_sketch_row(const SketchRule& rule, std::int64_t row, double weight,
                                          double largest_share) {
  const std::uint64_t row_key = mix_key(rule.key, row);
  const double chance = std::min(1.0, rule.rows_per_weight * weight);
  if (!(to_unit_interval(row_key) < chance)) return {};
  return {.key = row_key,
          .weight = weight / chance,
          .flat = rule.density / std::max(1 - largest_share, double{SketchRule::kLeastSpread}),
          .per_inverse_weight = rule.density * weight / chance};
}

}  // namespace stot
