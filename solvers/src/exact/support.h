#pragma once

#include <vector>

#include "driver/method.h"
#include "exact/pricer.h"

namespace stot::exact {

/// Which lines of a task carry mass that the simplex can count.
struct Support {
  explicit Support(const Task& task);

  Masses masses() const;
  double share(Side side, Index line) const { return weights[side][line] / totals[side]; }

  BySide<Vector> weights;  ///< As given: dividing by their sum would round them.
  BySide<double> totals{};
  Lines heavy;
  Lines weightless;  ///< Zero, or below kLeastShare.
};

/// The points of some lines, with equal weights.
Measure load_lines(const Task& task, Side side, const std::vector<Index>& lines);

/// The pricer that suits the task's costs between some of its lines.
std::unique_ptr<Pricer> make_pricer(const Task& task, const Lines& lines, const Poll& poll);

/// The memory that the rounds need for a task, apart from their copy of the points.
Index working_bytes(Index rows, Index columns, Index dimension);

/// Potentials and a plan in the task's own numbering.
struct Answer {
  BySide<Vector> potentials;
  std::vector<Shipment> plan;
};

/// The relative error that bounds allow for in the costs themselves.
constexpr double kCostRounding = 64 * kUlp;

/// Fills in the plan, its cost as the value and the upper bound, and its marginal error.
void report_plan(std::vector<Shipment> plan, const Support& support, Result& result);

}  // namespace stot::exact
