#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "stot/core/types.h"

namespace stot::exact {

/// The sources are the rows of the cost matrix and the targets its columns. A line is one of either.
enum Side { kRows, kColumns };

constexpr Side opposite(Side side) { return side == kRows ? kColumns : kRows; }

template <class T>
using BySide = std::array<T, 2>;

/// Some rows and some columns, in ascending order.
using Lines = BySide<std::vector<Index>>;

struct Arc {
  BySide<std::int32_t> ends;
  double cost;

  static Arc between(Side side, Index line, Index partner, double cost) {
    Arc arc{{}, cost};
    arc.ends[side] = static_cast<std::int32_t>(line);
    arc.ends[opposite(side)] = static_cast<std::int32_t>(partner);
    return arc;
  }
};

/// An arc of a plan with its share of the whole mass.
struct Shipment {
  Arc arc;
  double mass;
};

/// And then by column.
void sort_by_row(std::vector<Shipment>& shipments);

/// Reorders the values, of which there must be some.
double median(std::vector<double>& values);

/// Flows are integers, so that no pivot depends on a tolerance.
using Mass = __int128_t;

/// Both sides sum to `total` exactly.
struct Masses {
  BySide<std::vector<Mass>> of;
  Mass total = 0;

  Index size(Side side) const { return std::ssize(of[side]); }
  double share(Mass mass) const { return static_cast<double>(mass) / static_cast<double>(total); }
};

inline Vector gather(const Vector& values, const std::vector<Index>& places) {
  Vector chosen(std::ssize(places));
  for (Index k = 0; k < chosen.size(); ++k) chosen[k] = values[places[k]];
  return chosen;
}

/// A smaller share of the total weight has too few bits in Masses to be trusted.
constexpr double kLeastShare = 0x1p-80;

/// Scales weights of any positive sum to a common total: exactly if they are counts or all equal, and
/// otherwise to about 19 digits.
Masses to_masses(const BySide<Vector>& weights);

}  // namespace stot::exact
