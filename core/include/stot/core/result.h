#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stot/core/types.h"

namespace stot {

enum class StopReason { converged, max_passes, max_samples, max_seconds, stalled, interrupted };

std::string_view to_string(StopReason reason);
StopReason parse_stop_reason(std::string_view text);

/// Sorted by row, then by column.
struct SparsePlan {
  IndexVector row;
  IndexVector col;
  Vector mass;
};

/// Where a solve stood after a step. The figures are the method's running estimates, NaN if it has none.
struct TracePoint {
  double passes = 0;
  double samples = 0;
  double seconds = 0;
  double epsilon = 0;  ///< Above the problem's while annealing.
  double value = 0;
  double marginal_error = 0;
};

/// The answer to a Problem. A figure that does not apply, or was not reached before a stop, is empty.
struct Result {
  std::optional<double> value;
  std::optional<double> transport_cost;
  std::optional<double> lower_bound;
  std::optional<double> upper_bound;
  std::optional<double> value_stderr;
  std::optional<double> marginal_error;
  StopReason stop_reason = StopReason::stalled;
  std::string method;
  double epsilon = 0;
  double passes = 0;  ///< Pair evaluations over n x m. NaN for an endless source.
  Index samples = 0;  ///< Pair evaluations over m.
  double seconds = 0;

  Vector potential;         ///< g, one entry per target row.
  Vector source_potential;  ///< f, from the exact method only.
  SparsePlan plan;          ///< From the exact method only.
  std::vector<TracePoint> trace;

  bool converged() const { return stop_reason == StopReason::converged; }
};

}  // namespace stot
