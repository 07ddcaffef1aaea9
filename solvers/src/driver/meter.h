#pragma once

#include <chrono>

#include "driver/archive.h"
#include "stot/solvers/solve.h"

namespace stot {

/// Ends a step early. The driver turns it into the result's stop reason.
struct BudgetSpent {
  StopReason reason;
};

/// Counts a solve's work and time against its budgets.
class Meter {
 public:
  /// `source_rows` is empty for an endless source.
  Meter(const Options& options, std::optional<Index> source_rows, Index target_rows);

  void charge(double pairs) { pairs_ += pairs; }
  double passes() const { return pairs_ / pairs_per_pass_; }
  double samples() const { return pairs_ / target_rows_; }
  double seconds() const;  ///< Of this run.
  double total_seconds() const { return resumed_seconds_ + seconds(); }
  double pairs_per_pass() const { return pairs_per_pass_; }

  /// The pair evaluations that the budgets allow in all; infinite if there is none.
  double pairs_allowed() const;
  double pairs_left() const { return pairs_allowed() - pairs_; }
  /// Throws BudgetSpent unless `pairs` more evaluations fit the budgets.
  void require(double pairs) const;
  /// Throws Interrupted on cancellation and BudgetSpent when time is up. Call it several times a second,
  /// from any thread. Ranks must stop at the same place, so among several it throws only inside apart().
  void poll() const;
  /// Runs this rank's share of some work, which makes no collective call. The ranks' charges are added up,
  /// and if poll() stops one rank, all throw alike.
  void apart(const std::function<void()>& job);
  /// poll() at a place that all ranks reach.
  void poll_together() {
    apart([this] { poll(); });
  }
  Communicator& ranks() const { return ranks_; }

  /// Lets the last measurements run past the time budget. Without `may_work`, poll() ignores cancellation
  /// too, but throws BudgetSpent after kGraceSeconds.
  void begin_finishing(bool may_work);
  static constexpr double kGraceSeconds = 0.4;

  /// Takes time that the solve is not to be charged for off the clock.
  void refund(double seconds) { refunded_seconds_ += seconds; }
  void exchange(Archive archive);

 private:
  const Options& options_;
  Communicator& ranks_;
  bool apart_ = false;
  double target_rows_;
  double pairs_per_pass_;
  double pairs_ = 0;
  double deadline_;
  bool cancellable_ = true;
  double refunded_seconds_ = 0;
  double resumed_seconds_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace stot
