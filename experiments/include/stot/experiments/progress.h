#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "stot/solvers/solve.h"

namespace stot {

/// "42 s", "3 min 05 s", "2 h 10 min".
std::string format_duration(double seconds);

/// Describes how far a job of known size has come: "writing  [####------]  42%  12 s left".
class WorkProgress {
 public:
  WorkProgress(std::string activity, double total) : activity_(std::move(activity)), total_(total) {}
  std::string describe(double done) const;

 private:
  std::string activity_;
  double total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Describes a solve's steps, with the time left extrapolated from the fall of the error.
class SolveProgress {
 public:
  explicit SolveProgress(const Options& options);
  std::string describe(const Progress& progress);

 private:
  double seconds_left(const Progress& progress);

  std::optional<double> max_passes_;
  std::optional<Index> max_samples_;
  std::optional<double> max_seconds_;
  std::vector<TracePoint> history_;
};

/// One line that is redrawn in place, at most ten times a second, and wiped at the end.
class StatusLine {
 public:
  StatusLine(std::function<void(std::string_view)> write, Index width);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  void show(std::string_view text);
  void clear();

 private:
  std::function<void(std::string_view)> write_;
  Index width_;
  Index shown_ = 0;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace stot
