#include "stot/core/sketch.h"

#include <algorithm>

#include "stot/core/random.h"

namespace stot {

void Sketch::close_row(double weight) {
  if (std::ssize(entries) == (row_ends.empty() ? 0 : row_ends.back())) return;
  row_ends.push_back(std::ssize(entries));
  row_weights.push_back(weight);
}

void Sketch::append(const Sketch& other) {
  for (const std::int64_t end : other.row_ends) row_ends.push_back(std::ssize(entries) + end);
  entries.insert(entries.end(), other.entries.begin(), other.entries.end());
  row_weights.insert(row_weights.end(), other.row_weights.begin(), other.row_weights.end());
}

void Sketch::clear() {
  entries.clear();
  row_ends.clear();
  row_weights.clear();
}

std::optional<SketchRule::Row> SketchRule::draw_row(std::int64_t row, double weight,
                                                    double largest_share) const {
  const std::uint64_t row_key = mix_key(key, row);
  const double chance = std::min(1.0, rows_per_weight * weight);
  if (!(to_unit_interval(row_key) < chance)) return std::nullopt;
  return Row{.key = row_key,
             .weight = weight / chance,
             .flat = density / std::max(1 - largest_share, kLeastSpread),
             .per_inverse_weight = density * weight / chance};
}

}  // namespace stot
