#pragma once

#include <chrono>
#include <optional>

#include "stot/solvers/solve.h"

namespace stot {

/// Charges passes that follow a solve to its result, and to the budgets that it had.
class ExtraPasses {
 public:
  ExtraPasses(const Options& options, Result& result, Index source_rows)
      : options_(options), result_(result), source_rows_(source_rows), earlier_seconds_(result.seconds) {}

  void charge() {
    result_.passes += 1;
    result_.samples += source_rows_;
    result_.seconds =
        earlier_seconds_ + std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  /// The budget that allows no further pass, if there is one.
  std::optional<StopReason> spent() const {
    if (options_.max_passes && result_.passes + 1 > *options_.max_passes) return StopReason::max_passes;
    if (options_.max_samples && result_.samples + source_rows_ > *options_.max_samples)
      return StopReason::max_samples;
    if (options_.max_seconds && result_.seconds >= *options_.max_seconds) return StopReason::max_seconds;
    return std::nullopt;
  }

 private:
  const Options& options_;
  Result& result_;
  Index source_rows_;
  double earlier_seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace stot
