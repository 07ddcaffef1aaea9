#pragma once

#include <functional>
#include <vector>

#include "stot/core/measure.h"
#include "stot/experiments/command.h"
#include "stot/solvers/distance.h"
#include "training/network.h"

namespace stot {

/// steps, minibatch, rate and width, the loss's options, and the runtime's.
OptionTable training_options();

/// What the commands that train a network with a distance as its loss share.
class Training {
 public:
  Training(const Settings& settings, const Context& context);

  Random& random() { return random_; }
  Index minibatch() const { return minibatch_; }

  /// Row numbers, drawn by weight.
  std::vector<Index> draw(const Measure& cloud, Index count);
  /// The distance between two minibatches, with its gradients, from fresh directions and noise.
  Distance loss(Matrix first, Matrix second);

  /// Calls `step` with each step's learning rate, which falls linearly to zero, and `observe` before the
  /// first and about 25 more times. Returns what was observed, with the step and the seconds trained.
  std::vector<Summary> train(const std::function<void(double)>& step,
                             const std::function<void(Summary&)>& observe);

 private:
  const Settings& settings_;
  const Context& context_;
  DistanceOptions loss_;
  Random random_;
  Index minibatch_;
};

Matrix rows_at(const Matrix& points, const std::vector<Index>& rows);

/// Puts a cloud's mean at 0 and its mean variance per coordinate at 1, which is what a new network expects.
struct Standardiser {
  explicit Standardiser(const Measure& cloud);
  Matrix apply(const Matrix& points) const { return (points.rowwise() - mean) / spread; }
  Matrix undo(const Matrix& points) const { return (points * spread).rowwise() + mean; }

  Eigen::RowVectorXd mean;
  double spread = 1;
};

}  // namespace stot
