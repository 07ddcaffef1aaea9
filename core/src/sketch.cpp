#include "stot/core/sketch.h"

#include "sketch_rule.h"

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
  const Row drawn = draw_sketch_row(*this, row, weight, largest_share);
  return drawn.weight > 0 ? std::optional(drawn) : std::nullopt;
}

}  // namespace stot
