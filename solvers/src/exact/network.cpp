#include "exact/network.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace stot::exact {
namespace {

constexpr int kTotalBits = 122;

Mass common_divisor(Mass first, Mass second) {
  while (second != 0) first = std::exchange(second, first % second);
  return first;
}

Mass total_of(const std::vector<Mass>& masses) {
  return std::accumulate(masses.begin(), masses.end(), Mass{0});
}

/// Scaling by a power of two keeps every bit of the weights.
std::vector<Mass> to_fixed_point(const Vector& weights) {
  const int shift = kTotalBits - std::ilogb(weights.sum());
  std::vector<Mass> masses(weights.size());
  for (Index i = 0; i < weights.size(); ++i) {
    const bool repeated = i > 0 && weights[i] == weights[i - 1];
    masses[i] = repeated ? masses[i - 1] : static_cast<Mass>(std::ldexp(weights[i], shift));
  }
  return masses;
}

Mass common_divisor(const std::vector<Mass>& masses) {
  Mass divisor = 0;
  for (const Mass mass : masses) {
    if (mass != divisor) divisor = common_divisor(mass, divisor);
  }
  return divisor;
}

void rescale(std::vector<Mass>& masses, Mass total) {
  const Mass present = total_of(masses);
  const long double excess = static_cast<long double>(total - present) / static_cast<long double>(present);
  for (Mass& mass : masses) mass += static_cast<Mass>(excess * static_cast<long double>(mass));
  *std::max_element(masses.begin(), masses.end()) += total - total_of(masses);
}

}  // namespace

void sort_by_row(std::vector<Shipment>& shipments) {
  std::sort(shipments.begin(), shipments.end(),
            [](const Shipment& first, const Shipment& second) { return first.arc.ends < second.arc.ends; });
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Masses to_masses(const BySide<Vector>& weights) {
  Masses masses{.of = {to_fixed_point(weights[kRows]), to_fixed_point(weights[kColumns])}};
  const BySide<Mass> units{common_divisor(masses.of[kRows]), common_divisor(masses.of[kColumns])};
  const BySide<Mass> counts{total_of(masses.of[kRows]) / units[kRows],
                            total_of(masses.of[kColumns]) / units[kColumns]};
  const Mass factor = counts[kColumns] / common_divisor(counts[kRows], counts[kColumns]);
  if (factor <= (Mass{4} << kTotalBits) / counts[kRows]) {
    masses.total = factor * counts[kRows];
    for (const Side side : {kRows, kColumns}) {
      const Mass scale = masses.total / counts[side];
      for (Mass& mass : masses.of[side]) mass = mass == units[side] ? scale : mass / units[side] * scale;
    }
  } else {
    masses.total = total_of(masses.of[kRows]);
    rescale(masses.of[kColumns], masses.total);
  }
  return masses;
}

}  // namespace stot::exact
