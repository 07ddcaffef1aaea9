#include <algorithm>
#include <cmath>
#include <numeric>

#include "distance/parts.h"
#include "stot/core/random.h"

namespace stot {
namespace {

/// Noisy copies of a cloud's rows. The noise goes by a row's rank along a fixed direction, so the copies
/// depend on the cloud but not on the order of its rows, and they move with it. A distance between them is
/// therefore still symmetric, zero on equal clouds, exact for a translation and subject to the triangle
/// inequality, none of which holds with independent noise.
class NoisyCopies {
 public:
  NoisyCopies(const Cloud& cloud, const DistanceOptions& options, MemoryBudget& budget);

  Cloud draw(Index number) const;
  /// Adds the gradient of the copies to that of their originals.
  void add_to_originals(const CloudGradient& of_copies, CloudGradient& sum) const;

 private:
  const Cloud& cloud_;
  const DistanceOptions& options_;
  Index copies_;  ///< Each noise is also used negated, which keeps the mean.
  std::vector<Index> rows_by_rank_;
};

NoisyCopies::NoisyCopies(const Cloud& cloud, const DistanceOptions& options, MemoryBudget& budget)
    : cloud_(cloud),
      options_(options),
      copies_(round_up(divide_up(options.smooth_samples, cloud.size()), 2)),
      rows_by_rank_(cloud.size()) {
  budget.require(copies_ * cloud.size() * (cloud.dimension() + 1) * Index{sizeof(double)},
                 "the noisy copies");
  Vector direction(cloud.dimension());
  Random(stream_key(options.solver.runtime.seed, "smoothing order"))
      .fill_normal({direction.data(), static_cast<size_t>(direction.size())});
  Vector place(cloud.size());
  for (Index i = 0; i < cloud.size(); ++i) {
    place[i] = std::inner_product(direction.begin(), direction.end(), cloud.points.row(i).data(), 0.0);
  }
  std::iota(rows_by_rank_.begin(), rows_by_rank_.end(), 0);
  std::sort(rows_by_rank_.begin(), rows_by_rank_.end(), [&](Index i, Index j) {
    return std::tuple(place[i], cloud.weights[i], i) < std::tuple(place[j], cloud.weights[j], j);
  });
}

Cloud NoisyCopies::draw(Index number) const {
  const Index count = copies_ * cloud_.size();
  Cloud noisy{{Matrix(count, cloud_.dimension()), Vector(count)}, cloud_.total_weight};
  Random random(stream_key(options_.solver.runtime.seed, "smoothing noise"), number);
  Eigen::RowVectorXd noise(cloud_.dimension());
  for (Index k = 0; k < count; k += 2) {
    const Index row = rows_by_rank_[k / copies_];
    random.fill_normal({noise.data(), static_cast<size_t>(noise.size())});
    noisy.points.row(k) = cloud_.points.row(row) + options_.smooth * noise;
    noisy.points.row(k + 1) = cloud_.points.row(row) - options_.smooth * noise;
    noisy.weights[k] = noisy.weights[k + 1] = cloud_.weights[row] / copies_;
  }
  return noisy;
}

void NoisyCopies::add_to_originals(const CloudGradient& of_copies, CloudGradient& sum) const {
  for (Index k = 0; k < of_copies.weights.size(); ++k) {
    const Index row = rows_by_rank_[k / copies_];
    sum.points.row(row) += of_copies.points.row(k);
    sum.weights[row] += of_copies.weights[k] / copies_;
  }
}

}  // namespace

Distance smoothed(const Cloud& x, const Cloud& y, const DistanceOptions& options,
                  const std::function<Distance(const Cloud&, const Cloud&)>& measure) {
  if (options.smooth == 0) return measure(x, y);
  MemoryBudget budget(options.solver.runtime.memory);
  const NoisyCopies noisy_x(x, options, budget);
  const NoisyCopies noisy_y(y, options, budget);
  Distance mean = zero_distance(x, y, options);
  Vector values(options.smooth_draws);
  for (Index draw = 0; draw < values.size(); ++draw) {
    const Distance one = measure(noisy_x.draw(draw), noisy_y.draw(draw));
    values[draw] = one.value;
    if (one.stop_reason != StopReason::converged) mean.stop_reason = one.stop_reason;
    noisy_x.add_to_originals(one.gradients.source, mean.gradients.source);
    noisy_y.add_to_originals(one.gradients.target, mean.gradients.target);
  }
  const double draws = values.size();
  mean.value = values.mean();
  if (draws > 1)
    mean.standard_error = (values.array() - mean.value).matrix().norm() / std::sqrt(draws * (draws - 1));
  scale_gradients(mean.gradients, 1 / draws);
  return mean;
}

}  // namespace stot
