#include "spatial/screened_backend.h"

#include <algorithm>
#include <numeric>

#include "backends.h"
#include "costs/scalar.h"
#include "stot/core/moments.h"
#include "stot/core/pipeline.h"

namespace stot::spatial {
namespace {

/// With fewer rows, gathering their targets costs more than a finer screen saves.
constexpr Index kNeighbourhoodRows = 384;

/// Orders the rows so that each half of them, and each half of a half, lies on one side of a plane.
void order_by_halves(const Matrix& points, std::span<Index> rows) {
  if (std::ssize(rows) <= kNeighbourhoodRows) return;
  const Index axis = Box(points, rows).longest_axis();
  const Index half = std::ssize(rows) / 2;
  std::nth_element(rows.begin(), rows.begin() + half, rows.end(),
                   [&](Index a, Index b) { return points(a, axis) < points(b, axis); });
  parallel_for(
      2, [&](Index side) { order_by_halves(points, side == 0 ? rows.first(half) : rows.subspan(half)); });
}

/// A box keeps the targets within a row's own reach plus its width. Halving it narrows only the latter.
bool halving_pays(const Screen::Kept& kept, Index rows, Index dimension) {
  constexpr Index kMostRows = 16384;
  // To screen and gather a target once more costs as much as scoring it against this many rows.
  constexpr double kOverheadRows = 400;
  const double own_reach =
      std::pow(static_cast<double>(kept.at_centre) / kept.positions.size(), 1.0 / dimension);
  return rows > kMostRows || (1 - own_reach) / 2 * rows > kOverheadRows;
}

}  // namespace

struct ScreenedBackend::Descent {
  Descent(const Cost& cost, const Batch& rows, const Need& needed)
      : batch(rows), need(needed), points(scalar::embed_points(cost, rows.point_matrix())), order(rows.size) {
    std::iota(order.begin(), order.end(), 0);
    order_by_halves(points, order);
  }

  const Batch& batch;
  Need need;
  Matrix points;  ///< Embedded.
  std::vector<Index> order;
  std::function<LocalSums(Neighbourhood&)> reduce;
};

struct ScreenedBackend::Outcome {
  LocalSums sums;
  Targets positions;  ///< Of the sums' targets, among the parent's.
};

ScreenedBackend::ScreenedBackend(const Measure& target, Cost cost, const Vector& row_centre)
    : target_(target),
      cost_(std::move(cost)),
      screen_(target, cost_),
      dense_(make_cpu_backend(target, cost_, row_centre)) {}

void ScreenedBackend::set_potential(const Vector& potential, double epsilon) {
  potential_ = potential;
  epsilon_ = epsilon;
  screen_.set_potential(potential, epsilon);
  dense_is_current_ = false;
  screened_rounding_.reset();
}

void ScreenedBackend::set_precision(Precision precision) {
  dense_->set_precision(precision);
  dense_is_current_ = false;
}

Backend& ScreenedBackend::dense() const {
  if (!dense_is_current_) dense_->set_potential(potential_, epsilon_);
  dense_is_current_ = true;
  return *dense_;
}

Rounding ScreenedBackend::rounding() const {
  if (!screened_rounding_) return dense().rounding();
  Rounding rounding =
      dense_is_current_ ? wider(*screened_rounding_, dense_->rounding()) : *screened_rounding_;
  rounding.absolute += epsilon_ * skipped_share();
  rounding.usual += epsilon_ * skipped_share();
  return rounding;
}

Index ScreenedBackend::preferred_batch_rows() const {
  // The rows must lie about as densely as the targets, or their boxes are too large to skip much.
  constexpr Index kRowsPerTarget = 4;
  constexpr Index kMostRows = Index{1} << 21;
  return std::min(kRowsPerTarget * target_.size(), kMostRows);
}

void ScreenedBackend::sweep(const Batch& batch, const Sweep& outputs) {
  std::optional<Descent> descent;
  if (outputs.shares == nullptr && (outputs.probe_cost == nullptr || is_bilinear(cost_)))
    descent.emplace(cost_, batch, sweep_need());
  if (!descent || !pays(*descent)) {
    return work_densely(batch, [&](const Batch& slice, Index first) {
      dense().sweep(slice, outputs.from_row(first, target_.size()));
    });
  }
  Sweep near = outputs;
  near.probe_cost = nullptr;
  descent->reduce = [&](Neighbourhood& part) { return part.sweep(near); };
  Outcome outcome = descend(*descent, descent->order, screen_.all());
  add_to_targets(outcome, outcome.sums.mass.sum(), outputs);
  for (; !outcome.sums.sketches.empty(); outcome.sums.sketches.pop_front())
    outputs.sketch->append(outcome.sums.sketches.front());
  if (outputs.probe_cost != nullptr) probe_by_moments(batch, *outputs.probe, outputs.probe_cost);
  screened_rounding_ = wider(screened_rounding_.value_or(Rounding{}), outcome.sums.rounding);
}

void ScreenedBackend::add_to_targets(const Outcome& outcome, double weight, const Sweep& outputs) const {
  const auto& [sums, positions] = outcome;
  for (Index p = 0; p < sums.squared_mass.size(); ++p)
    outputs.squared_mass[screen_.all()[positions[p]]] += sums.squared_mass[p];
  if (outputs.mass == nullptr) return;
  // A starved target gets all that it may have missed, so that Sinkhorn's step does not overshoot.
  Vector mass = (epsilon_ > 0 ? skipped_share() * weight : 0) * target_.weights;
  for (Index p = 0; p < sums.mass.size(); ++p) {
    double& total = mass[screen_.all()[positions[p]]];
    total = sums.mass[p] < total ? total : sums.mass[p];
  }
  Eigen::Map<Vector>(outputs.mass, mass.size()) += mass;
}

void ScreenedBackend::top_k(const Batch& batch, const TopK& outputs) {
  Descent descent(cost_, batch, {.best = outputs.k});
  if (!pays(descent))
    return work_densely(
        batch, [&](const Batch& slice, Index first) { dense().top_k(slice, outputs.from_row(first)); });
  descent.reduce = [&](Neighbourhood& part) { return part.top_k(outputs); };
  screened_rounding_ = wider(screened_rounding_.value_or(Rounding{}),
                             descend(descent, descent.order, screen_.all()).sums.rounding);
}

void ScreenedBackend::work_densely(const Batch& batch, const std::function<void(const Batch&, Index)>& work) {
  const Index step = default_batch_rows(batch.dimension, target_.size());
  for (Index first = 0; first < batch.size; first += step) {
    poll_();
    work(batch.slice({first, std::min(step, batch.size - first)}), first);
  }
}

bool ScreenedBackend::pays(const Descent& descent) const {
  // Gathering a target costs about as much as scoring it against this many rows.
  const double gather_rows = descent.need.best > 0 ? 600 : 150;
  const Index size = descent.batch.size;
  if (size < gather_rows) return false;
  constexpr Index kMostTrials = 8;
  const Index trials = std::min(kMostTrials, divide_up(size, kNeighbourhoodRows));
  double work = 0;
  for (Index trial = 0; trial < trials; ++trial) {
    std::span<const Index> rows = descent.order;
    for (Index place = (2 * trial + 1) * size / (2 * trials); std::ssize(rows) > kNeighbourhoodRows;) {
      const Index half = std::ssize(rows) / 2;
      rows = place < half ? rows.first(half) : rows.subspan(half);
      place -= place < half ? 0 : half;
    }
    work +=
        screen_.kept_share(Box(descent.points, rows), descent.need) * (1 + gather_rows / std::ssize(rows));
  }
  constexpr double kMostWork = 0.85;
  return work < kMostWork * trials;
}

double ScreenedBackend::targets_per_row(const Batch& batch) const {
  constexpr Index kTrials = 16;
  double share = 0;
  for (Index trial = 0; trial < kTrials; ++trial) {
    const Batch row = batch.slice({trial * batch.size / kTrials, 1});
    share += screen_.kept_share(Box(scalar::embed_points(cost_, row.point_matrix()), std::array<Index, 1>{0}),
                                sweep_need());
  }
  return share / kTrials * target_.size();
}

ScreenedBackend::Outcome ScreenedBackend::descend(const Descent& descent, std::span<const Index> rows,
                                                  const Targets& candidates) const {
  poll_();
  Screen::Kept kept = screen_.keep(Box(descent.points, rows), candidates, descent.need);
  const bool is_leaf =
      std::ssize(rows) <= kNeighbourhoodRows ||
      (descent.need.best == 0 && !halving_pays(kept, std::ssize(rows), descent.points.cols()));
  Outcome outcome{.positions = std::move(kept.positions)};
  Targets targets(outcome.positions.size());
  for (size_t p = 0; p < targets.size(); ++p) targets[p] = candidates[outcome.positions[p]];
  if (is_leaf) {
    Neighbourhood part({target_, cost_, potential_, epsilon_, precision()}, descent.batch, rows, targets);
    outcome.sums = descent.reduce(part);
    return outcome;
  }
  std::array<Outcome, 2> halves;
  const auto descend_half = [&](Index side) {
    halves[side] =
        descend(descent, side == 0 ? rows.first(rows.size() / 2) : rows.subspan(rows.size() / 2), targets);
  };
  // Long lists have parallel work enough within, and one for each thread would fill the memory.
  if (std::ssize(targets) > kMostTargetsPerThread) {
    descend_half(0);
    descend_half(1);
  } else {
    parallel_for(2, descend_half);
  }
  for (Outcome& half : halves) outcome.sums.absorb(half.sums, half.positions, std::ssize(targets));
  return outcome;
}

/// The mean cost over a cloud is the cost to its mean, plus a multiple of its variance.
void ScreenedBackend::probe_by_moments(const Batch& batch, const Vector& probe, double* costs) const {
  Vector::Map(costs, batch.size) =
      mean_costs_by_moments(cost_, batch.point_matrix(), target_.batch().point_matrix(), probe);
}

}  // namespace stot::spatial
