#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stot/core/checkpoint.h"
#include "stot/core/problem.h"
#include "stot/core/result.h"
#include "stot/core/runtime.h"

namespace stot {

class Communicator;

/// What the callback sees after each step.
struct Progress {
  TracePoint point;
  std::string_view method;
  double tolerance = 0;
  /// Computes the present potential, one entry per target row. Ranks must all call it, or none.
  std::function<Vector()> potential;
};

struct Options {
  std::string method = "auto";  ///< One of method_names().
  /// The method as published: no annealing, preconditioner or acceleration.
  bool textbook = false;
  /// Textbook only. sag and saga: k in the step k / L. asgd: C in the step C / sqrt(t).
  std::optional<double> step;
  std::optional<Index> batch;  ///< Textbook only: rows per step.

  /// Default 1e-3, or 0.03 for asgd. 0 runs until a budget is spent.
  std::optional<double> tolerance;
  std::optional<double> max_passes;
  std::optional<Index> max_samples;
  std::optional<double> max_seconds;

  Vector initial_potential;  ///< One entry per target row, or empty.
  Runtime runtime;
  /// The ranks that share the solve. All call solve() with the same problem and options, each reads only its
  /// share of the rows, and all get the result. Only rank 0 uses its checkpoint store.
  Communicator* communicator = nullptr;

  CheckpointStore* checkpoint = nullptr;  ///< Resumed if it holds one, and saved on any stop.
  double checkpoint_every = 60;           ///< Seconds.

  /// Called on the solving thread after each step. Its time is not charged to the solve.
  std::function<void(const Progress&)> on_progress;
};

/// "auto", "sag", "saga", "asgd", "sinkhorn", "newton", "emd".
std::vector<std::string> method_names();

/// Bad input throws InputError. A spent budget, a stall or cancellation returns the result so far, with
/// its stop_reason; cancellation while the inputs are still being read throws Interrupted.
Result solve(const Problem& problem, const Options& options = {});

/// Whether solve() accepts a communicator of several ranks. The exact method and the textbook forms of sag,
/// saga and asgd are sequential.
bool can_share(const Problem& problem, const Options& options);

/// The mean cost between independent samples of the source and the target.
double mean_cost(const Problem& problem, const Runtime& runtime = {});

/// The epsilon that "auto" stands for. Ignores problem.epsilon.
double suggest_epsilon(const Problem& problem, const Runtime& runtime = {},
                       Communicator* communicator = nullptr);

}  // namespace stot
