#include "driver/meter.h"

#include <algorithm>
#include <limits>

namespace stot {

Meter::Meter(const Options& options, std::optional<Index> source_rows, Index target_rows)
    : options_(options),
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
  if (cancellable_) options_.runtime.check_cancelled();
  if (std::isfinite(deadline_) && seconds() >= deadline_) throw BudgetSpent{StopReason::max_seconds};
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
