#pragma once

#include <algorithm>
#include <limits>

#include "driver/archive.h"

namespace stot {

/// Tells slow progress from none: a solve has stalled when, for a long stretch, neither its error has
/// fallen nor its value risen by more than rounding.
class StallWatch {
 public:
  /// Returns true on a stall.
  bool observe(double value, double rounding, double error) {
    constexpr double kLeastFall = 0.99;
    constexpr Index kLeastPatience = 60;
    ++observed_;
    if (value > best_value_ + 2 * rounding || error < kLeastFall * best_error_) last_progress_ = observed_;
    if (value > best_value_ + 2 * rounding) best_value_ = value;
    if (error < kLeastFall * best_error_) best_error_ = error;
    return observed_ - last_progress_ > std::max(kLeastPatience, last_progress_ / 4);
  }

  void exchange(Archive archive) {
    archive.field("best_value", best_value_);
    archive.field("best_error", best_error_);
    archive.field("observed", observed_);
    archive.field("last_progress", last_progress_);
  }

 private:
  double best_value_ = -std::numeric_limits<double>::infinity();
  double best_error_ = std::numeric_limits<double>::infinity();
  Index observed_ = 0;
  Index last_progress_ = 0;
};

}  // namespace stot
