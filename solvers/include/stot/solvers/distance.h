#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stot/solvers/gradients.h"
#include "stot/solvers/solve.h"

namespace stot {

struct DistanceOptions {
  /// - "wasserstein": W_p, the p-th root of the least mean of cost^p.
  /// - "sinkhorn": value(a, b) - value(a, a) / 2 - value(b, b) / 2, for cost^p at `epsilon`.
  /// - "mmd": the root of E k(x, x') + E k(y, y') - 2 E k(x, y).
  /// - "bures": W_2 between Gaussians with the clouds' means and covariances.
  /// - "sliced": the p-th root of the mean of `base`^p over random directions.
  std::string kind = "wasserstein";
  /// At least 1. Default 2; but 1 if a `cost` is given to sinkhorn, or one that is no metric to wasserstein.
  std::optional<double> p;
  /// The ground cost of wasserstein and sinkhorn. Default: euclidean. sqeuclidean means that with p = 2.
  std::optional<Cost> cost;
  std::optional<double> epsilon;  ///< For sinkhorn, in the units of cost^p. Default: from the clouds.

  /// For mmd. "gaussian": k = exp(-|x - y|^2 / (2 bandwidth^2)). "energy": k = -|x - y|.
  std::string kernel = "gaussian";
  std::optional<double> bandwidth;  ///< Default: the median distance in a sample of both clouds.

  Index projections = 500;           ///< For sliced.
  std::string base = "wasserstein";  ///< For sliced: "wasserstein", "sinkhorn" or "mmd".

  /// Both clouds are first convolved with a Gaussian of this standard deviation. bures and the Gaussian mmd
  /// do it in closed form, and the others by adding noise to copies of the points.
  double smooth = 0;
  Index smooth_samples = 4096;  ///< A smaller cloud is copied until it has this many noisy points.
  Index smooth_draws = 4;       ///< Independent sets of noise, which give the standard error.

  /// False leaves out the last root: W_p^p, MMD^2 and so on, which are smooth at zero and suit a loss.
  bool root = true;
  bool gradients = false;  ///< For every kind but bures.

  /// The runtime of every kind, and the method, tolerance and budgets of those that solve. The tolerance of
  /// sinkhorn is relative to the divergence, however small that is.
  Options solver;
};

struct Distance {
  double value = 0;
  std::optional<double> standard_error;  ///< Of what was estimated by sampling.
  StopReason stop_reason = StopReason::converged;
  // As used, where they apply.
  std::optional<double> p;
  std::optional<double> epsilon;
  std::optional<double> bandwidth;
  Gradients gradients;  ///< Of `value`, with a default epsilon or bandwidth held fixed. Empty unless asked.
};

std::vector<std::string> distance_kinds();

/// An impossible request is an InputError. A solve that stops early shows in `stop_reason`.
Distance distance(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options = {});

}  // namespace stot
