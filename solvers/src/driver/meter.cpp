#include "driver/meter.h"

#include <algorithm>
#include <limits>

namespace stot {

Meter::Meter(const Options& options, std::optional<Index> source_rows, Index target_rows)
    : options_(options),
      target_rows_(static_cast<double>(target_rows)),
      pairs_per_pass_(source_rows ? static_cast<double>(*source_rows) * target_rows_
                                  : std::numeric_limits<double>::quiet_NaN()) {}

double Meter::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() - refunded_seconds_;
}

double Meter::pairs_left() const {
  double allowed = std::numeric_limits<double>::infinity();
  if (options_.max_passes) allowed = *options_.max_passes * pairs_per_pass_;
  if (options_.max_samples)
    allowed = std::min(allowed, static_cast<double>(*options_.max_samples) * target_rows_);
  return allowed - pairs_;
}

void Meter::require(double pairs) const {
  if (pairs <= pairs_left()) return;
  const bool passes_spent = options_.max_passes && pairs > *options_.max_passes * pairs_per_pass_ - pairs_;
  throw BudgetSpent{passes_spent ? StopReason::max_passes : StopReason::max_samples};
}

void Meter::poll() const {
  options_.runtime.check_cancelled();
  if (options_.max_seconds && seconds() >= *options_.max_seconds) throw BudgetSpent{StopReason::max_seconds};
}

void Meter::exchange(Archive archive) {
  archive.field("pairs", pairs_);
  // A resumed solve reports its whole time, but each run gets the whole time budget.
  double total = total_seconds();
  archive.field("seconds", total);
  if (archive.loading()) resumed_seconds_ = total;
}

}  // namespace stot
