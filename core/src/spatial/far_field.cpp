#include "spatial/far_field.h"

#include <numbers>

namespace stot::spatial {

/// Nodes around the middles of all pairs from two boxes.
struct FarFieldBackend::Grid {
  /// Each pair's sum is within `accuracy` of its integral: half for the spacing, half for the margin.
  Grid(const Vector& lowest_middle, const Vector& highest_middle, double epsilon, double accuracy) {
    const auto dimension = static_cast<double>(lowest_middle.size());
    const double deviation = std::sqrt(epsilon / 8);
    const double exponent = std::log(4 * dimension / accuracy);
    // By Poisson's summation formula, each axis is off by 2 exp(-2 (pi deviation / spacing)^2).
    spacing = deviation * std::numbers::pi * std::sqrt(2 / exponent);
    const double margin = deviation * std::sqrt(2 * exponent);
    corner = lowest_middle.array() - margin;
    counts = (((highest_middle - corner).array() + margin) / spacing).ceil() + 1;
    log_pair_sum = dimension * std::log(deviation * std::sqrt(2 * std::numbers::pi) / spacing);
    pair_entropy = log_pair_sum + dimension / 2;
    reach = margin / spacing;
  }

  double size() const { return counts.prod(); }

  Measure nodes() const {
    const auto count = static_cast<Index>(size());
    Measure all{Matrix(count, corner.size()), Vector::Constant(count, 1.0 / count)};
    for (Index node = 0; node < count; ++node) {
      for (Index k = 0, rest = node; k < corner.size(); rest /= static_cast<Index>(counts[k++])) {
        all.points(node, k) = corner[k] + spacing * (rest % static_cast<Index>(counts[k]));
      }
    }
    return all;
  }

  Vector corner;
  Vector counts;
  double spacing;
  double reach;         ///< Of a pair, in nodes.
  double log_pair_sum;  ///< Of exp(-4 |z - middle|^2 / epsilon) over the nodes.
  double pair_entropy;  ///< Of the node, given the pair.
};

bool FarFieldBackend::takes(const Cost& cost, Index dimension) {
  constexpr Index kMostDimension = 3;
  return cost.is_squared_euclidean() && dimension <= kMostDimension;
}

FarFieldBackend::FarFieldBackend(const Measure& target, const Vector& row_centre)
    : target_(target),
      lowest_(target.points.colwise().minCoeff()),
      highest_(target.points.colwise().maxCoeff()),
      direct_(target, Cost(), row_centre) {}

void FarFieldBackend::set_poll(const std::function<void()>& poll) {
  poll_ = poll;
  direct_.set_poll(poll_);
}

void FarFieldBackend::set_potential(const Vector& potential, double epsilon) {
  potential_ = potential;
  epsilon_ = epsilon;
  direct_.set_potential(potential, epsilon);
  grid_rounding_.reset();
  swept_directly_ = false;
}

Rounding FarFieldBackend::rounding() const {
  if (!grid_rounding_) return direct_.rounding();
  return swept_directly_ ? wider(*grid_rounding_, direct_.rounding()) : *grid_rounding_;
}

void FarFieldBackend::sweep(const Batch& batch, const Sweep& outputs) {
  const bool is_linear = outputs.favourite == nullptr && outputs.shares == nullptr &&
                         outputs.drawn == nullptr && outputs.squared_mass == nullptr;
  // In float64, the grid would need to be several times finer, and its sums would not be as exact.
  if (is_linear && epsilon_ > 0 && batch.size > 0 && precision() == Precision::float32) {
    const Grid grid((batch.point_matrix().colwise().minCoeff().transpose() + lowest_) / 2,
                    (batch.point_matrix().colwise().maxCoeff().transpose() + highest_) / 2, epsilon_,
                    direct_.skipped_share());
    if (pays(batch, grid)) return sweep_through(grid, batch, outputs);
  }
  direct_.sweep(batch, outputs);
  swept_directly_ = true;
}

bool FarFieldBackend::pays(const Batch& batch, const Grid& grid) const {
  const auto n = static_cast<double>(batch.size);
  const auto m = static_cast<double>(target_.size());
  // Far from the origin, the nodes themselves would be rounded off their places.
  const double misplacement = std::numeric_limits<double>::epsilon() *
                              (grid.corner.cwiseAbs().maxCoeff() / grid.spacing + grid.counts.maxCoeff());
  if (!(grid.size() <= std::min(n, m) && grid.reach * misplacement <= direct_.skipped_share())) return false;
  // A point meets the nodes within about twice a pair's reach, and at least a neighbourhood of them.
  const double met =
      std::min(grid.size(), std::pow(3.5 * grid.reach, static_cast<double>(batch.dimension)) + 1000);
  const double work = (n + 2 * m) * met;
  return work < n * m && work < n * direct_.targets_per_row(batch);
}

void FarFieldBackend::sweep_through(const Grid& grid, const Batch& batch, const Sweep& outputs) {
  if (outputs.sketch != nullptr) sketch_merged(batch, outputs);
  if (outputs.probe_cost != nullptr) direct_.probe_by_moments(batch, *outputs.probe, outputs.probe_cost);
  const Rounding earlier = swept_directly_ || grid_rounding_ ? rounding() : Rounding{};

  // From the nodes to the targets. The rows will average the nodes' entropies like one more value.
  const Measure nodes = grid.nodes();
  const Index columns = outputs.averages != nullptr ? outputs.values->cols() : 0;
  Vector node_transforms(nodes.size());
  Vector node_entropies(nodes.size());
  Matrix node_averages(nodes.size(), columns);
  direct_.set_potential(potential_ / 2, epsilon_ / 2);
  direct_.sweep(nodes.batch(), {.transform = node_transforms.data(),
                                .entropy = node_entropies.data(),
                                .values = outputs.values,
                                .averages = columns > 0 ? node_averages.data() : nullptr});
  Matrix node_values(nodes.size(), columns + 1);
  node_values << node_averages, node_entropies;

  // From the rows to the nodes.
  ScreenedBackend to_nodes(nodes, Cost(), {});
  to_nodes.set_poll(poll_);
  to_nodes.set_precision(precision());
  to_nodes.set_potential(-node_transforms, epsilon_ / 2);
  Vector transforms(batch.size);
  Matrix averages(batch.size, columns + 1);
  Measure loaded{nodes.points, Vector::Zero(nodes.size())};
  const bool averaged = columns > 0 || outputs.entropy != nullptr;
  to_nodes.sweep(batch, {.transform = transforms.data(),
                         .entropy = outputs.entropy,
                         .values = &node_values,
                         .averages = averaged ? averages.data() : nullptr,
                         .mass = outputs.mass != nullptr ? loaded.weights.data() : nullptr,
                         .softness = outputs.softness / 2});
  const double offset = epsilon_ * (grid.log_pair_sum - std::log(grid.size()));
  for (Index i = 0; i < batch.size; ++i) {
    if (outputs.transform != nullptr) outputs.transform[i] = 2 * transforms[i] + offset;
    if (outputs.entropy != nullptr)
      outputs.entropy[i] = std::max(0.0, outputs.entropy[i] + averages(i, columns) - grid.pair_entropy);
    if (columns > 0) std::copy_n(averages.row(i).data(), columns, outputs.averages + i * columns);
  }
  loaded.weights *= std::exp(-offset / outputs.softness);
  if (outputs.mass != nullptr) spread(loaded, outputs.mass);

  const Rounding first = direct_.rounding();
  const Rounding second = to_nodes.rounding();
  const double skipped = epsilon_ * direct_.skipped_share();
  grid_rounding_ =
      wider(earlier, {2 * (first.absolute + second.absolute + skipped),
                      2 * (first.relative + second.relative), 2 * (first.usual + second.usual + skipped)});
  direct_.set_potential(potential_, epsilon_);
  swept_directly_ = false;
}

void FarFieldBackend::spread(const Measure& nodes, double* mass) {
  const double negligible = 2 * direct_.skipped_share() * nodes.weights.mean();
  std::vector<Index> loaded;
  for (Index node = 0; node < nodes.size(); ++node) {
    if (!(nodes.weights[node] <= negligible)) loaded.push_back(node);
  }
  const Measure rows{nodes.points(loaded, Eigen::all), nodes.weights(loaded)};
  direct_.sweep(rows.batch(), {.mass = mass});
}

void FarFieldBackend::sketch_merged(const Batch& batch, const Sweep& outputs) {
  constexpr Index kLeastMerged = 32;
  const Measure rows{batch.point_matrix(), batch.weight_vector()};
  const Measure merged =
      merge_cells(rows, split_into_cells(rows.points, batch.size / kLeastMerged, std::sqrt(epsilon_)));
  Batch cells = merged.batch();
  cells.first_row = batch.row_number(0);
  direct_.sweep(cells,
                {.sketch = outputs.sketch, .sketch_rule = outputs.sketch_rule, .softness = outputs.softness});
}

}  // namespace stot::spatial
