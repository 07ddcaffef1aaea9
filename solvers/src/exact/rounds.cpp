#include "exact/rounds.h"

#include <algorithm>

namespace stot::exact {
namespace {

// Relative to the scale of the answer.
constexpr double kPivotTolerance = 1e-11;
constexpr double kAimedGap = 2e-10;
constexpr double kPromisedGap = 1e-9;
constexpr double kLargestPolished = 256;

long double weighted_sum(const Vector& weights, const Vector& values) {
  long double sum = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    const double term = weights[i] * values[i];
    sum += term - 2 * kUlp * std::abs(static_cast<long double>(term));
  }
  return sum;
}

/// The median of the positive gaps between a line's first and last arc: the unit in which potentials
/// have to move before other arcs matter.
double typical_gap(const Prices& prices, Side side, const Vector& other) {
  std::vector<double> gaps;
  double largest = 0;
  const auto rank = [&](const Arc& arc) { return arc.cost - other[arc.ends[opposite(side)]]; };
  for (auto first = prices.arcs.begin(), arc = first; arc != prices.arcs.end(); ++arc) {
    if (arc + 1 != prices.arcs.end() && arc[1].ends[side] == arc->ends[side]) continue;
    if (rank(*arc) > rank(*first)) gaps.push_back(rank(*arc) - rank(*first));
    largest = std::max(largest, std::abs(arc->cost));
    first = arc + 1;
  }
  if (gaps.empty()) return largest > 0 ? largest : 1;
  return median(gaps);
}

}  // namespace

Rounds::Rounds(Masses masses, Pricer& pricer)
    : masses_(std::move(masses)),
      pricer_(pricer),
      simplex_(masses_, pricer.stored()),
      long_side_(simplex_.basis().long_side) {
  for (const Side side : {kRows, kColumns}) {
    weights_[side].resize(masses_.size(side));
    for (Index i = 0; i < masses_.size(side); ++i) weights_[side][i] = masses_.share(masses_.of[side][i]);
  }
  duals_[kColumns].setZero(masses_.size(kColumns));
}

double Rounds::step() {
  if (phase_ == Phase::seeding) return seed({duals_[kColumns]});
  if (phase_ == Phase::pricing) return price();
  if (phase_ == Phase::pivoting) pivot();
  return 0;
}

/// With every arc at hand, caps that are never in the way let one search solve the problem.
double Rounds::seed_from_stored(const Matrix& costs) {
  const Vector floors = costs.rowwise().minCoeff();
  Vector lowest = Vector::Constant(costs.cols(), kInfinity);
  for (Index i = 0; i < costs.rows(); ++i)
    lowest = lowest.array().min(costs.row(i).transpose().array() - floors[i]);
  const double range = costs.maxCoeff() - floors.minCoeff();
  radius_ = range > 0 ? range : std::max(std::abs(floors[0]), 1.0);
  scale_ = margin_ = 1e-3 * radius_;
  keep_duals(kColumns, (1 - 2 * kUlp) * lowest, floors, true);
  set_caps(duals_);
  phase_ = Phase::pivoting;
  return static_cast<double>(costs.size());
}

double Rounds::seed(Start start) {
  if (pricer_.stored() != nullptr) return seed_from_stored(*pricer_.stored());
  const double tolerance = start.blur > 0 ? start.blur : kInfinity;
  const Prices rows = pricer_.price(
      {.side = kRows, .other = start.potential, .count = kArcsPerQuery, .tolerance = tolerance});
  const Prices columns =
      pricer_.price({.side = kColumns, .other = rows.floors, .count = kArcsPerQuery, .tolerance = tolerance});
  const double gap = long_side_ == kRows ? typical_gap(rows, kRows, start.potential)
                                         : typical_gap(columns, kColumns, rows.floors);
  radius_ = start.blur > 0 ? 4 * start.blur : 2 * gap;
  margin_ = std::min(0.5 * gap, radius_);
  scale_ = radius_;
  keep_duals(kColumns, columns.floors, rows.floors, true);
  set_caps(duals_);
  // An arc that costs far more than its two caps will not enter soon.
  for (const Prices* prices : {&rows, &columns}) {
    std::copy_if(prices->arcs.begin(), prices->arcs.end(), std::back_inserter(start.arcs),
                 [&](const Arc& arc) {
                   return arc.cost - duals_[kRows][arc.ends[kRows]] - duals_[kColumns][arc.ends[kColumns]] <
                          4 * radius_;
                 });
  }
  simplex_.add_arcs(start.arcs);
  phase_ = Phase::pivoting;
  return start.pairs + rows.pairs + columns.pairs;
}

void Rounds::pivot() {
  if (simplex_.optimise(kPivotTolerance * scale_)) phase_ = Phase::pricing;
}

Query Rounds::query(Side side, const BySide<Vector>& potentials) const {
  return {.side = side,
          .other = potentials[opposite(side)],
          .own = &potentials[side],
          .margin = margin_,
          .count = kArcsPerQuery,
          .tolerance = simplex_.slack()};
}

double Rounds::price() {
  // Each line pays for the rounding of its own potential, lest a light one's fall on a heavy partner.
  BySide<Vector> potentials = simplex_.potentials();
  for (Vector& potential : potentials) potential -= 4 * kUlp * potential.cwiseAbs();
  Prices prices = pricer_.price(query(long_side_, potentials));
  if (prices.violated > masses_.size(long_side_) / 16) {
    const Prices more = pricer_.price(query(opposite(long_side_), potentials));
    prices.arcs.insert(prices.arcs.end(), more.arcs.begin(), more.arcs.end());
    prices.pairs += more.pairs;
  }
  const double stranded = stranded_share();
  if (stranded > 0 && prices.violated > 0) {
    for (const Shipment& shipment : plan()) prices.arcs.push_back(shipment.arc);
  }
  const bool done = prices.violated == 0 && stranded == 0;
  const double earlier_bound = lower_bound_;
  keep_duals(long_side_, prices.floors, potentials[opposite(long_side_)], done);
  const double violated =
      static_cast<double>(prices.violated) / static_cast<double>(masses_.size(long_side_));
  phase_ = Phase::pivoting;
  if (done) {
    conclude();
  } else {
    if (prices.violated > 0) simplex_.add_arcs(prices.arcs);
    if (stranded > 0) loosen_caps(violated, lower_bound_ > earlier_bound);
    if (const double magnitude = tally().magnitude; magnitude > 0) scale_ = magnitude;
  }
  return prices.pairs;
}

double Rounds::dual_value(Side side, const Vector& floors, const Vector& other) const {
  return static_cast<double>(weighted_sum(weights_[side], floors) +
                             weighted_sum(weights_[opposite(side)], other));
}

void Rounds::keep_duals(Side side, const Vector& floors, const Vector& other, bool always) {
  const double bound = dual_value(side, floors, other);
  if (bound <= lower_bound_ && !always) return;
  lower_bound_ = bound;
  duals_[side] = floors;
  duals_[opposite(side)] = other;
}

/// Mass is stranded, so the caps are in the way. But potentials that outrun the pool only lead it astray.
void Rounds::loosen_caps(double violated, bool improved) {
  if (polished_scale_ < kInfinity) {
    if (violated > 0) return;
    radius_ *= 4;
  } else if (violated == 0) {
    radius_ *= 16;
  } else if (violated < 0.2) {
    radius_ *= 2;
  } else if (!improved && violated > 0.5) {
    return;
  }
  set_caps(simplex_.potentials());
}

/// No arc is violated. But potentials that are far larger than the answer, as after a far outlier, hide
/// violations in their rounding. Then they are cut down to size, under caps that grow only as needed.
void Rounds::conclude() {
  const Tally plan = tally();
  const double scale = plan.magnitude > 0 ? plan.magnitude : std::min(plan.smallest, margin_);
  const double gap = plan.cost - lower_bound_;
  if (gap > kAimedGap * scale && scale_ > 2 * scale) {
    scale_ = scale;  // The tolerance was set for a larger answer.
    return;
  }
  if (gap <= kAimedGap * scale || scale > polished_scale_ / 2) {
    phase_ = gap <= kPromisedGap * scale ? Phase::optimal : Phase::stalled;
    return;
  }
  scale_ = radius_ = polished_scale_ = scale;
  polished_largest_ = std::max(plan.largest, scale);
  simplex_.widen();
  set_caps(simplex_.potentials());
}

void Rounds::set_caps(BySide<Vector> centres) {
  BySide<Vector> room;
  for (const Side side : {kRows, kColumns}) room[side].setConstant(masses_.size(side), radius_);
  if (polished_scale_ < kInfinity) {
    std::vector<double> columns(centres[kColumns].begin(), centres[kColumns].end());
    const double shift = median(columns);
    centres[kColumns].array() -= shift;
    centres[kRows].array() += shift;
    for (const Side side : {kRows, kColumns}) {
      // A light line may have a large potential without harm.
      const Eigen::ArrayXd lightness =
          (weights_[side].array() * static_cast<double>(masses_.size(side))).inverse();
      room[side].array() *= lightness.max(1).min(4 * polished_largest_ / polished_scale_);
      const Eigen::ArrayXd limit = kLargestPolished * polished_scale_ / radius_ * room[side].array();
      centres[side] = centres[side].array().min(limit).max(-limit);
    }
  }
  simplex_.set_caps(centres, room);
}

Rounds::Tally Rounds::tally() const {
  const Basis& basis = simplex_.basis();
  long double cost = 0;
  Tally tally;
  for (Node node = 0; node < basis.size(); ++node) {
    const double size = std::abs(basis.cost[node]);
    if (size == 0) continue;
    tally.smallest = std::min(tally.smallest, size);
    if (basis.flow[node] == 0) continue;
    const double mass = masses_.share(basis.flow[node]);
    cost += mass * basis.cost[node];
    tally.magnitude += mass * size;
    tally.largest = std::max(tally.largest, size);
  }
  tally.cost = static_cast<double>(cost);
  return tally;
}

std::vector<Shipment> Rounds::plan() const {
  const Basis& basis = simplex_.basis();
  std::vector<Shipment> plan;
  BySide<std::vector<std::pair<Node, Mass>>> stranded;
  for (Node node = 0; node < basis.size(); ++node) {
    if (basis.is_spare(node) || basis.flow[node] == 0) continue;
    if (!basis.hangs_from_spare(node)) {
      plan.push_back({basis.arc_above(node), masses_.share(basis.flow[node])});
    } else {
      stranded[basis.side_of(node)].emplace_back(basis.line_of(node), basis.flow[node]);
    }
  }
  if (basis.stranded() == 0) return plan;

  const Index routed = std::ssize(plan);
  for (auto row = stranded[kRows].begin(), column = stranded[kColumns].begin();
       row != stranded[kRows].end();) {
    const Mass amount = std::min(row->second, column->second);
    plan.push_back({{{row->first, column->first}, 0}, masses_.share(amount)});
    row->second -= amount;
    column->second -= amount;
    if (row->second == 0) ++row;
    if (column->second == 0) ++column;
  }
  pricer_.fill_costs(std::span(plan).subspan(routed));
  return plan;
}

void Rounds::exchange(Archive archive) {
  simplex_.exchange(archive.part("simplex"));
  int phase = static_cast<int>(phase_);
  archive.field("phase", phase);
  phase_ = static_cast<Phase>(phase);
  archive.field("radius", radius_);
  archive.field("margin", margin_);
  archive.field("scale", scale_);

  archive.field("polished_scale", polished_scale_);
  archive.field("polished_largest", polished_largest_);
  exchange_sides(archive.part("duals"), duals_);
  archive.field("lower_bound", lower_bound_);
}

}  // namespace stot::exact
