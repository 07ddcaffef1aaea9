#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "sliced/slice.h"
#include "stot/core/sort.h"

namespace stot::sliced {
namespace {

struct SquaredGap {
  static double cost(double gap) { return gap * gap; }
  static double slope(double gap) { return 2 * gap; }
};

struct AbsoluteGap {
  static double cost(double gap) { return std::abs(gap); }
  static double slope(double gap) { return gap == 0 ? 0 : std::copysign(1.0, gap); }
};

struct PoweredGap {
  double p;
  double cost(double gap) const { return std::pow(std::abs(gap), p); }
  double slope(double gap) const { return std::copysign(p * std::pow(std::abs(gap), p - 1), gap); }
};

double total_weight(const Shadow& shadow) {
  return shadow.weights != nullptr ? shadow.weights->sum() : static_cast<double>(shadow.positions.size());
}

/// A shadow from left to right.
struct SortedShadow {
  SortedShadow(Shadow& shadow, bool keep_origins)
      : at(shadow.positions.data()), size(std::ssize(shadow.positions)) {
    if (keep_origins || shadow.weights != nullptr) {
      origins.resize(size);
      sort_values(shadow.positions, origins);
    } else {
      sort_values(shadow.positions);
    }
  }

  /// Ends that are equal as fractions come out equal as numbers, if the weights are counts.
  void find_ends(const Vector* weights) {
    ends.resize(size);
    double sum = 0;
    for (Index k = 0; k < size; ++k) ends[k] = sum += weights != nullptr ? (*weights)[origins[k]] : 1;
    ends /= sum;
  }

  const double* at;
  Index size;
  std::vector<Index> origins;
  Vector ends;  ///< The share of the weight up to and including each point.
};

/// Calls visit(i, j, mass) along the sorted coupling, moving one index at a time, until all points are seen.
template <class Visit>
void walk_quantiles(const SortedShadow& x, const SortedShadow& y, Visit visit) {
  double done = 0;
  for (Index i = 0, j = 0; i < x.size;) {
    const double end = std::min(x.ends[i], y.ends[j]);
    visit(i, j, end - done);
    done = end;
    const bool next_i = j + 1 == y.size ? x.ends[i] <= end : x.ends[i] <= y.ends[j] && i + 1 < x.size;
    i += next_i ? 1 : 0;
    j += next_i ? 0 : 1;
  }
}

template <class Gap>
double matched_cost(const SortedShadow& x, const SortedShadow& y, const Gap& gap) {
  std::array<double, 4> sums{};
  Index k = 0;
  for (; k + 4 <= x.size; k += 4) {
    for (Index lane = 0; lane < 4; ++lane) sums[lane] += gap.cost(x.at[k + lane] - y.at[k + lane]);
  }
  for (; k < x.size; ++k) sums[0] += gap.cost(x.at[k] - y.at[k]);
  return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(x.size);
}

/// Turns a potential into the gradient with respect to weights that are then scaled to sum to one.
void centre_potential(Shadow& shadow) {
  Vector& potential = shadow.weight_gradient;
  const double total = total_weight(shadow);
  const double mean = (shadow.weights != nullptr ? shadow.weights->dot(potential) : potential.sum()) / total;
  potential = (potential.array() - mean) / total;
}

template <class Gap>
void differentiate(Shadow& source, Shadow& target, const SortedShadow& x, const SortedShadow& y,
                   const Gap& gap) {
  for (Shadow* shadow : {&source, &target}) {
    shadow->position_gradient.setZero(std::ssize(shadow->positions));
    shadow->weight_gradient.resize(std::ssize(shadow->positions));
  }
  Index previous_i = -1;
  double f = 0;
  double g = 0;
  walk_quantiles(x, y, [&](Index i, Index j, double mass) {
    const double cost = gap.cost(x.at[i] - y.at[j]);
    const bool new_i = std::exchange(previous_i, i) != i;
    f = new_i ? cost - g : f;
    g = new_i ? g : cost - f;
    source.weight_gradient[x.origins[i]] = f;
    target.weight_gradient[y.origins[j]] = g;
    const double pull = mass * gap.slope(x.at[i] - y.at[j]);
    source.position_gradient[x.origins[i]] += pull;
    target.position_gradient[y.origins[j]] -= pull;
  });
  centre_potential(source);
  centre_potential(target);
}

template <class Gap>
double sorted_cost(Shadow& source, Shadow& target, const Gap& gap, bool gradients) {
  SortedShadow x(source, gradients);
  SortedShadow y(target, gradients);
  const bool matched = x.size == y.size && source.weights == nullptr && target.weights == nullptr;
  if (gradients || !matched) {
    x.find_ends(source.weights);
    y.find_ends(target.weights);
  }
  if (gradients) differentiate(source, target, x, y, gap);
  if (matched) return matched_cost(x, y, gap);
  double cost = 0;
  walk_quantiles(x, y, [&](Index i, Index j, double mass) { cost += mass * gap.cost(x.at[i] - y.at[j]); });
  return cost;
}

}  // namespace

double quantile_cost(Shadow& source, Shadow& target, double p, bool gradients) {
  if (p == 2) return sorted_cost(source, target, SquaredGap{}, gradients);
  if (p == 1) return sorted_cost(source, target, AbsoluteGap{}, gradients);
  return sorted_cost(source, target, PoweredGap{p}, gradients);
}

}  // namespace stot::sliced
