#pragma once

#include <limits>
#include <memory>

#include "driver/archive.h"
#include "driver/meter.h"
#include "stot/core/memory.h"
#include "stot/core/survey.h"
#include "stot/solvers/solve.h"

namespace stot {

/// A validated problem, with what its solve may spend.
struct Task {
  const Problem& problem;
  const Options& options;
  CheckedSource source;
  CheckedSource target;
  double tolerance;
  MemoryBudget& memory;
  Meter& meter;

  /// All hold the same state and take the same branches. Only their rows and sketches differ.
  Communicator& ranks() const { return meter.ranks(); }

  /// A tolerance of 0 with a budget asks for all of the budget to be used.
  bool runs_to_budget() const {
    return tolerance == 0 && (options.max_passes || options.max_samples || options.max_seconds);
  }
};

/// A method's running estimates after a step; NaN where it has none.
struct Standing {
  enum class Verdict { running, converged, stalled };

  Verdict verdict = Verdict::running;
  double epsilon = 0;
  double value = std::numeric_limits<double>::quiet_NaN();
  double marginal_error = std::numeric_limits<double>::quiet_NaN();
};

/// One way to solve. The driver owns the loop, the trace, the callback and the checkpoints.
///
/// A constructor only allocates: work belongs in step(), so that a resumed solve does not repeat it.
class Method {
 public:
  virtual ~Method() = default;

  /// Does a bounded piece of work and charges it to the meter. If Interrupted or BudgetSpent passes
  /// through, exchange() must still describe a state from which the solve goes on to the same bits.
  virtual Standing step() = 0;

  /// The present potential, one entry per row of the user's target.
  virtual Vector potential() = 0;

  /// Fills in the potential and the figures measured at it. With `may_work` false (the solve was
  /// interrupted or out of time), it must return at once, and leaves empty what it does not know.
  virtual void finish(Result& result, bool may_work) = 0;

  /// Saves or restores all that step() depends on.
  virtual void exchange(Archive archive) = 0;
};

/// Exact transport between finite clouds.
std::unique_ptr<Method> make_emd(Task& task);
/// The memory that make_emd() requires, by which "auto" knows whether exact transport fits.
Index emd_bytes(Index source_rows, Index target_rows, Index dimension);

}  // namespace stot
