#include "exact/rounds.h"

#include <algorithm>

#include "exact/tune.h"

namespace stot::exact {
namespace {

// Relative to the scale of the answer.
constexpr double kPivotTolerance = 1e-11;
constexpr double kAimedGap = 2e-10;
constexpr double kPromisedGap = 1e-9;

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
  const Index count = TUNE("K0", kArcsPerQuery);
  const Prices rows = pricer_.price({.side = kRows, .other = start.potential, .count = count});
  const Prices columns = pricer_.price({.side = kColumns, .other = rows.floors, .count = count});
  const double gap = long_side_ == kRows ? typical_gap(rows, kRows, start.potential)
                                         : typical_gap(columns, kColumns, rows.floors);
  radius_ = std::max(TUNE("R", 2) * gap, TUNE("RE", 4) * start.blur);
  margin_ = TUNE("M", 0.5) * gap;
  scale_ = radius_;
  if (TUNE("V", 0)) std::fprintf(stderr, "gap %g drawn %zu\n", gap, start.arcs.size());
  keep_duals(kColumns, columns.floors, rows.floors, true);
  set_caps(duals_);
  for (const Prices* prices : {&rows, &columns})
    start.arcs.insert(start.arcs.end(), prices->arcs.begin(), prices->arcs.end());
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
          .count = static_cast<Index>(TUNE("K", kArcsPerQuery)),
          .tolerance = simplex_.slack()};
}

double Rounds::price() {
  // Each line pays for the rounding of its own potential, lest a light one's fall on a heavy partner.
  BySide<Vector> potentials = simplex_.potentials();
  for (Vector& potential : potentials) potential -= 4 * kUlp * potential.cwiseAbs();
  Prices prices = pricer_.price(query(long_side_, potentials));
  if (prices.violated > masses_.size(long_side_) / TUNE("BOTH", 16)) {
    const Prices more = pricer_.price(query(opposite(long_side_), potentials));
    prices.arcs.insert(prices.arcs.end(), more.arcs.begin(), more.arcs.end());
    prices.pairs += more.pairs;
  }
  const double stranded = stranded_share();
  if (stranded > 0 && prices.violated > 0 && TUNE("PAIR", 1)) {
    for (const Shipment& shipment : plan()) prices.arcs.push_back(shipment.arc);
  }
  const bool done = prices.violated == 0 && stranded == 0;
  const double earlier_bound = lower_bound_;
  keep_duals(long_side_, prices.floors, potentials[opposite(long_side_)], done);
  const double violated =
      static_cast<double>(prices.violated) / static_cast<double>(masses_.size(long_side_));
  if (TUNE("V", 0))
    std::fprintf(stderr, "  violated %ld stranded %g radius %g lower %.12g cost %.12g\n", prices.violated,
                 stranded, radius_, lower_bound_, routed_cost());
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
  } else if (violated < TUNE("H", 0.2)) {
    radius_ *= TUNE("G", 2);
  } else if (!improved && violated > TUNE("H2", 0.5)) {
    return;
  }
  set_caps(simplex_.potentials());
}

/// No arc is violated. But potentials that are far larger than the answer, as after a far outlier, hide
/// violations in their rounding. Then they are redone from zero, under caps that grow only as needed.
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

void Rounds::set_caps(const BySide<Vector>& centres) {
  BySide<Vector> room;
  for (const Side side : {kRows, kColumns}) room[side].setConstant(masses_.size(side), radius_);
  if (polished_scale_ == kInfinity) {
    simplex_.set_caps(centres, room);
    return;
  }
  // A light line may have a large potential without harm.
  for (const Side side : {kRows, kColumns}) {
    for (Index i = 0; i < masses_.size(side); ++i) {
      const double lightness = 1 / (weights_[side][i] * static_cast<double>(masses_.size(side)));
      room[side][i] *= std::clamp(lightness, 1.0, 4 * polished_largest_ / polished_scale_);
    }
  }
  simplex_.set_caps({Vector::Zero(masses_.size(kRows)), Vector::Zero(masses_.size(kColumns))}, room);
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
    if ((row->second -= amount) == 0) ++row;
    if ((column->second -= amount) == 0) ++column;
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
