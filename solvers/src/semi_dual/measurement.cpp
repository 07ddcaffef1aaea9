#include "semi_dual/measurement.h"

#include <array>

namespace stot {

void Measurement::merge(Communicator& ranks) {
  if (ranks.size() == 1) return;
  const std::vector<double> firsts = ranks.gather(std::span(&first_transform, empty() ? 0 : 1));
  if (firsts.empty()) return;
  const double shift = first_transform - firsts[0];
  scatter += shift * (2 * (transform - weight * first_transform) + weight * shift);
  first_transform = firsts[0];
  least_transform = ranks.least(least_transform);
  greatest_excess = ranks.greatest(greatest_excess);

  auto count = static_cast<double>(rows);
  const std::array sums{&count, &weight, &row_term, &transform, &magnitude, &entropy, &scatter};
  Vector all(std::ssize(sums) + mass.size() + squared_mass.size());
  for (Index k = 0; k < std::ssize(sums); ++k) all[k] = *sums[k];
  all.segment(std::ssize(sums), mass.size()) = mass;
  all.tail(squared_mass.size()) = squared_mass;
  ranks.sum(all);
  for (Index k = 0; k < std::ssize(sums); ++k) *sums[k] = all[k];
  mass = all.segment(std::ssize(sums), mass.size());
  squared_mass = all.tail(squared_mass.size());
  rows = static_cast<Index>(count);
}

void Measurement::scale(double factor) {
  for (double* sum : {&weight, &row_term, &transform, &magnitude, &entropy, &scatter}) *sum *= factor;
  mass *= factor;
  squared_mass *= factor * factor;
  if (!sketch) return;
  for (double& row_weight : sketch->row_weights) row_weight *= factor;
}

Measurement Measurement::without_sketch() const {
  Measurement copy = *this;
  copy.sketch.reset();
  return copy;
}

Vector Measurement::log_ratio() const {
  // The back end's exponentials have a floor, below which a mass says only that it is tiny.
  constexpr double kLargestRise = 30;
  constexpr double kTiny = std::numeric_limits<double>::min();
  return (wanted.array().max(kTiny) / mass.array().max(kTiny)).log().min(kLargestRise);
}

void Measurement::exchange(Archive archive) {
  archive.field("potential", potential);
  archive.field("epsilon", epsilon);
  archive.field("rows", rows);
  archive.field("weight", weight);
  archive.field("row_term", row_term);
  archive.field("transform", transform);
  archive.field("magnitude", magnitude);
  archive.field("entropy", entropy);
  archive.field("least_transform", least_transform);
  archive.field("greatest_excess", greatest_excess);
  archive.field("first_transform", first_transform);
  archive.field("scatter", scatter);
  archive.field("mass", mass);
  archive.field("squared_mass", squared_mass);
  if (!sketch) sketch = std::make_shared<Sketch>();
  archive.field("sketch", *sketch);
  archive.shared_field("transforms", transforms);
  archive.field("wanted", wanted);
  archive.field("value", value);
  archive.field("marginal_error", marginal_error);
  archive.field("rounding", rounding);
  archive.field("noise", noise);
}

}  // namespace stot
