#pragma once

#include <optional>
#include <vector>

#include "runner/folder.h"
#include "stot/experiments/solve_options.h"

namespace stot {

/// What runs are compared with. Either part may be missing.
struct Reference {
  std::optional<double> value;
  Vector potential;

  /// Adds gap and relative_gap for a value, if there is one to compare it with.
  void add_gaps(Row& row, double measured) const;
};

/// Keeps a solve's potentials at steps evenly spaced in the logarithm of its work. They are measured once
/// the solve is over, so that measuring costs it neither passes nor seconds nor its caches.
class Tracer {
 public:
  /// `options` are of run_options().
  explicit Tracer(const Settings& options);

  void observe(const Progress& progress);
  /// One row for each kept step, and a last one for the result.
  Table measure(const Solution& solution, const Reference& reference, const Runtime& runtime) const;

 private:
  struct Snapshot {
    TracePoint point;
    Vector potential;
  };

  const Settings& options_;
  double spacing_;
  std::vector<Snapshot> snapshots_;
};

/// The columns that Tracer::measure() can give.
Words trace_columns();

}  // namespace stot
