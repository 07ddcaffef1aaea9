#include "driver/meter.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "stot/core/error.h"

namespace stot {
namespace {

/// Another rank has stopped, and will say why.
struct CalledAway {};

}  // namespace

Meter::Meter(const Options& options, std::optional<Index> source_rows, Index target_rows)
    : options_(options),
      ranks_(options.communicator != nullptr ? *options.communicator : Communicator::alone()),
      target_rows_(static_cast<double>(target_rows)),
      pairs_per_pass_(source_rows ? static_cast<double>(*source_rows) * target_rows_
                                  : std::numeric_limits<double>::quiet_NaN()),
      deadline_(options.max_seconds.value_or(std::numeric_limits<double>::infinity())) {}

double Meter::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() - refunded_seconds_;
}

double Meter::pairs_allowed() const {
  double allowed = std::numeric_limits<double>::infinity();
  if (options_.max_passes) allowed = *options_.max_passes * pairs_per_pass_;
  if (options_.max_samples)
    allowed = std::min(allowed, static_cast<double>(*options_.max_samples) * target_rows_);
  return allowed;
}

void Meter::require(double pairs) const {
  if (pairs <= pairs_left()) return;
  const bool passes_spent = options_.max_passes && pairs > *options_.max_passes * pairs_per_pass_ - pairs_;
  throw BudgetSpent{passes_spent ? StopReason::max_passes : StopReason::max_samples};
}

void Meter::poll() const {
  if (ranks_.size() > 1 && !apart_) return;
  if (cancellable_) options_.runtime.check_cancelled();
  if (std::isfinite(deadline_) && seconds() >= deadline_) throw BudgetSpent{StopReason::max_seconds};
  if (ranks_.alarm_is_raised()) throw CalledAway();
}

void Meter::apart(const std::function<void()>& job) {
  if (ranks_.size() == 1) return job();
  const double before = std::exchange(pairs_, 0);
  std::array<double, 3> outcome{};
  auto& [charged, interrupted, out_of_time] = outcome;
  apart_ = true;
  try {
    job();
  } catch (const Interrupted&) {
    interrupted = 1;
  } catch (const BudgetSpent&) {
    out_of_time = 1;
  } catch (const CalledAway&) {
    // The sum below brings the reason.
  }
  apart_ = false;
  charged = pairs_;
  if (interrupted + out_of_time > 0) ranks_.raise_alarm();
  ranks_.sum(outcome);
  pairs_ = before + charged;
  if (interrupted > 0) throw Interrupted();
  if (out_of_time > 0) throw BudgetSpent{StopReason::max_seconds};
}

void Meter::begin_finishing(bool may_work) {
  cancellable_ = may_work;
  deadline_ = may_work ? std::numeric_limits<double>::infinity() : seconds() + kGraceSeconds;
}

void Meter::exchange(Archive archive) {
  archive.field("pairs", pairs_);
  // A resumed solve reports its whole time, but each run gets the whole time budget.
  double total = total_seconds();
  archive.field("seconds", total);
  if (archive.loading()) resumed_seconds_ = total;
}

}  // namespace stot
