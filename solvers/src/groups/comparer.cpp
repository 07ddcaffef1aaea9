#include "groups/comparer.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "distance/parts.h"
#include "exact/rounds.h"
#include "stot/core/error.h"

namespace stot {
namespace {

using exact::kColumns;
using exact::kRows;

/// Bounds are loosened by this much, so that rounding never rules out a true neighbour.
constexpr double kBoundSlack = 1e-9;
/// A larger table of costs would take too long to fill between two checks for cancellation.
constexpr Index kMostTableEntries = Index{1} << 25U;

void check_groups(const Groups& groups, const Cost& cost) {
  if (!groups.points || groups.members.empty()) throw InputError("there are no groups to compare");
  const Matrix& points = *groups.points;
  if (!points.allFinite()) throw InputError("the groups' points have a non-finite coordinate");
  for (const Group& group : groups.members) {
    const auto refuse = [&](std::string_view cause) {
      throw InputError(fmt::format("the group '{}' has {}", group.name, cause));
    };
    const std::vector<Index>& rows = group.rows;
    if (rows.empty() || std::ssize(rows) != group.weights.size())
      refuse("no rows, or not one weight for each");
    if (!(group.weights.minCoeff() > 0 && std::isfinite(group.weights.sum())))
      refuse("a weight that is not positive and finite");
    if (rows.front() < 0 || rows.back() >= points.rows() ||
        std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) != rows.end()) {
      refuse("rows that do not ascend within the table of points");
    }
    for (const Index row : rows) {
      const std::string_view objection = cost.objection(&points(row, 0), points.cols());
      if (!objection.empty()) refuse(fmt::format("a bad point: {}", objection));
    }
  }
}

Matrix group_means(const Groups& groups) {
  Matrix means = Matrix::Zero(groups.size(), groups.points->cols());
  for (Index k = 0; k < groups.size(); ++k) {
    const Group& group = groups.members[k];
    const double total = group.weights.sum();
    for (Index i = 0; i < group.weights.size(); ++i)
      means.row(k) += group.weights[i] / total * groups.points->row(group.rows[i]);
  }
  return means;
}

exact::BySide<double> mean_and_largest_size(const Groups& groups) {
  double sum = 0;
  double largest = 0;
  for (const Group& group : groups.members) {
    sum += static_cast<double>(group.rows.size());
    largest = std::max(largest, static_cast<double>(group.rows.size()));
  }
  return {sum / static_cast<double>(groups.size()), largest};
}

Batch whole_table(const Matrix& points, const Vector& weights) {
  return {
      .points = points.data(), .weights = weights.data(), .size = points.rows(), .dimension = points.cols()};
}

/// Under a metric, mass that both groups have at the same point stays there. Returns the share that is left.
double cancel_shared_mass(exact::Masses& masses, exact::Lines& lines) {
  const exact::Masses whole{.total = masses.total};
  for (size_t i = 0, j = 0; i < lines[kRows].size() && j < lines[kColumns].size();) {
    const Index ahead = lines[kRows][i] - lines[kColumns][j];
    if (ahead == 0) {
      const exact::Mass shared = std::min(masses.of[kRows][i], masses.of[kColumns][j]);
      masses.of[kRows][i] -= shared;
      masses.of[kColumns][j] -= shared;
      masses.total -= shared;
    }
    i += ahead <= 0 ? 1 : 0;
    j += ahead >= 0 ? 1 : 0;
  }
  for (const exact::Side side : {kRows, kColumns}) {
    size_t kept = 0;
    for (size_t k = 0; k < lines[side].size(); ++k) {
      if (masses.of[side][k] != 0) lines[side][kept++] = lines[side][k];
    }
    lines[side].resize(kept);
    std::erase(masses.of[side], exact::Mass{0});
  }
  return whole.share(masses.total);
}

bool has_vanishing_weight(const Group& group) {
  return group.weights.minCoeff() < exact::kLeastShare * group.weights.sum();
}

}  // namespace

Comparer::Comparer(const Groups& first, const Groups& second, const DistanceOptions& options,
                   double expected_pairs, MemoryBudget& budget)
    : first_(first), second_(second), options_(options) {
  check_distance_options(options);
  if (options.gradients) throw InputError("distances between groups have no gradients");
  const Options& solver = options.solver;
  is_exact_ = options.kind == "wasserstein" && options.smooth == 0 &&
              (solver.method == "auto" || solver.method == "emd") && !solver.max_passes &&
              !solver.max_samples && !solver.max_seconds;
  std::tie(cost_, p_) = is_exact_ ? powered_cost(options) : std::pair(options.cost.value_or(Cost()), 1.0);
  check_groups(first, cost_);
  if (&second != &first) check_groups(second, cost_);
  if (first.points->cols() != second.points->cols()) {
    throw InputError(fmt::format("the first groups have dimension {}, but the second have {}",
                                 first.points->cols(), second.points->cols()));
  }
  options_.solver.on_progress = {};
  options_.solver.runtime.threads = 0;

  if (!is_exact_) {
    // Distances are comparable only at one epsilon or bandwidth.
    const Distance sample = by_general_route(first.members.front(), second.members.back());
    options_.epsilon = sample.epsilon;
    options_.bandwidth = sample.bandwidth;
    return;
  }
  if (cost_.is_convex_in_difference() && cost_.is_non_negative())
    means_ = {group_means(first), group_means(second)};
  const auto [first_mean, first_largest] = mean_and_largest_size(first);
  const auto [second_mean, second_largest] = mean_and_largest_size(second);
  const double stored_pairs = std::min<double>(first_largest * second_largest, exact::kMostStoredPairs);
  budget.require(thread_count() * static_cast<Index>(stored_pairs) * 2 * Index{sizeof(double)},
                 "the problems in hand");
  const Index entries = first.points->rows() * second.points->rows();
  if (2.0 * static_cast<double>(entries) <= expected_pairs * first_mean * second_mean &&
      entries <= kMostTableEntries && budget.try_reserve(entries * Index{sizeof(double)})) {
    const Vector ones = Vector::Ones(std::max(first.points->rows(), second.points->rows()));
    table_ = exact::exact_costs(whole_table(*first.points, ones), whole_table(*second.points, ones), cost_);
  }
}

double Comparer::bound(Index i, Index j) const {
  if (means_[kRows].size() == 0) return -exact::kInfinity;
  const auto from = means_[kRows].row(i);
  const auto to = means_[kColumns].row(j);
  const double power = cost_(from.data(), to.data(), from.size());
  const double rounding = 1e-12 * from.lpNorm<1>();
  const double least = std::max(0.0, std::pow(power, 1 / p_) * (1 - kBoundSlack) - rounding);
  return options_.root ? least : std::pow(least, p_);
}

double Comparer::distance(Index i, Index j, double limit) {
  options_.solver.runtime.check_cancelled();
  const Group& from = first_.members[i];
  const Group& to = second_.members[j];
  const bool sorts = first_.points->cols() == 1 && cost_.is_convex_in_difference();
  if (is_exact_ && !sorts && exact::is_small(from.weights.size(), to.weights.size()) &&
      !has_vanishing_weight(from) && !has_vanishing_weight(to)) {
    return by_simplex(from, to, limit);
  }
  const Distance found = by_general_route(from, to);
  note(found.stop_reason);
  return found.value;
}

Distance Comparer::by_general_route(const Group& from, const Group& to) const {
  const auto as_source = [](const Groups& groups, const Group& group) {
    return make_source(exact::gather_points(*groups.points, group.rows).points, group.weights,
                       fmt::format("the group '{}'", group.name));
  };
  return stot::distance(as_source(first_, from), as_source(second_, to), options_);
}

double Comparer::by_simplex(const Group& from, const Group& to, double limit) {
  exact::Masses masses = exact::to_masses({from.weights, to.weights});
  exact::Lines lines{from.rows, to.rows};
  const bool is_norm = p_ == 1 && means_[kRows].size() > 0 && cost_.power() == 1;
  const double share = is_norm && first_.points == second_.points ? cancel_shared_mass(masses, lines) : 1;
  if (share == 0) return 0;

  Matrix costs = costs_between(lines);
  if (!std::isfinite(costs.sum())) {
    throw InputError(
        fmt::format("a cost between the groups '{}' and '{}' is not finite", from.name, to.name));
  }
  const std::unique_ptr<exact::Pricer> pricer = exact::make_scan_pricer(std::move(costs));
  exact::Rounds rounds(std::move(masses), *pricer);
  rounds.step();
  if (rooted(share * rounds.lower_bound()) > limit + kBoundSlack * std::abs(limit)) return exact::kInfinity;
  while (!rounds.finished()) rounds.step();
  note(rounds.phase() == exact::Rounds::Phase::optimal ? StopReason::converged : StopReason::stalled);
  return rooted(share * rounds.routed_cost());
}

Matrix Comparer::costs_between(const exact::Lines& lines) const {
  if (table_.size() == 0) {
    return exact::exact_costs(exact::gather_points(*first_.points, lines[kRows]).batch(),
                              exact::gather_points(*second_.points, lines[kColumns]).batch(), cost_);
  }
  Matrix costs(lines[kRows].size(), lines[kColumns].size());
  for (Index i = 0; i < costs.rows(); ++i) {
    for (Index j = 0; j < costs.cols(); ++j) costs(i, j) = table_(lines[kRows][i], lines[kColumns][j]);
  }
  return costs;
}

double Comparer::rooted(double power) const {
  return options_.root && p_ != 1 ? std::pow(std::max(power, 0.0), 1 / p_) : power;
}

void Comparer::note(StopReason reason) {
  ++solved_;
  if (reason != StopReason::converged) stop_reason_ = reason;
}

void Comparer::report(GroupDistances& found) const {
  found.solved = solved_;
  found.stop_reason = stop_reason_;
  found.epsilon = options_.epsilon;
  found.bandwidth = options_.bandwidth;
}

}  // namespace stot
