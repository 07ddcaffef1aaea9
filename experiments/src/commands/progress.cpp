#include "stot/experiments/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace stot {
namespace {

constexpr double kUnknownTime = std::numeric_limits<double>::infinity();

double seconds_since_moment(std::chrono::steady_clock::time_point moment) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - moment).count();
}

std::string progress_bar(double share) {
  constexpr int kWidth = 16;
  const int filled = share > 0 ? int(std::min(share, 1.0) * kWidth) : 0;
  return fmt::format("[{:#<{}}{:-<{}}]", "", filled, "", kWidth - filled);
}

std::string time_left_text(double seconds) {
  constexpr double kYear = 3e7;
  return seconds < kYear ? fmt::format("  about {} left", format_duration(std::max(seconds, 0.0))) : "";
}

/// When the error reaches the tolerance if it goes on falling as it did from `then` to `now`: with a power
/// of the time for averaged SGD, and exponentially for the others.
double extrapolate_time(const TracePoint& then, const TracePoint& now, double tolerance, bool as_power) {
  const double fall = std::log(then.marginal_error / now.marginal_error);
  if (!(fall > 0) || then.seconds <= 0 || tolerance <= 0) return kUnknownTime;
  const double falls_left = std::log(now.marginal_error / tolerance) / fall;
  if (!(falls_left > 0)) return kUnknownTime;
  if (as_power) return now.seconds * (std::pow(now.seconds / then.seconds, falls_left) - 1);
  return (now.seconds - then.seconds) * falls_left;
}

}  // namespace

std::string format_duration(double seconds) {
  const Index whole = std::llround(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string WorkProgress::describe(double done) const {
  const double share = total_ > 0 ? std::min(done / total_, 1.0) : 1;
  const double left = share > 0 ? seconds_since_moment(start_) * (1 / share - 1) : kUnknownTime;
  return fmt::format("{}  {} {:3.0f}%{}", activity_, progress_bar(share), 100 * share, time_left_text(left));
}

SolveProgress::SolveProgress(const Options& options)
    : max_passes_(options.max_passes), max_samples_(options.max_samples), max_seconds_(options.max_seconds) {}

double SolveProgress::seconds_left(const Progress& progress) {
  const TracePoint& now = progress.point;
  if (!history_.empty() && history_.back().epsilon != now.epsilon && progress.method != "asgd")
    history_.clear();
  // Spaced geometrically, so that a million steps leave a few hundred points.
  const bool is_due = history_.empty() || now.seconds > 1.05 * history_.back().seconds;
  if (is_due && std::isfinite(now.marginal_error)) history_.push_back(now);

  double left = kUnknownTime;
  if (!history_.empty()) {
    constexpr size_t kLookBack = 12;
    const TracePoint& then = history_[history_.size() - std::min(history_.size(), kLookBack)];
    left = extrapolate_time(then, now, progress.tolerance, progress.method == "asgd");
  }
  if (max_seconds_) left = std::min(left, *max_seconds_ - now.seconds);
  if (max_passes_ && now.passes > 0) left = std::min(left, now.seconds * (*max_passes_ / now.passes - 1));
  if (max_samples_ && now.samples > 0)
    left = std::min(left, now.seconds * (double(*max_samples_) / now.samples - 1));
  return left;
}

std::string SolveProgress::describe(const Progress& progress) {
  const TracePoint& now = progress.point;
  const double left = seconds_left(progress);
  std::string line(progress.method);
  line += " " + progress_bar(now.seconds > 0 ? now.seconds / (now.seconds + left) : 0);
  line += std::isnan(now.passes) ? fmt::format(" {:.3g} samples", now.samples)
                                 : fmt::format(" pass {:.1f}", now.passes);
  if (std::isfinite(now.marginal_error)) line += fmt::format("  error {:.2g}", now.marginal_error);
  return line + time_left_text(left);
}

StatusLine::StatusLine(std::function<void(std::string_view)> write, Index width)
    : write_(std::move(write)), width_(width) {}

StatusLine::~StatusLine() { clear(); }

void StatusLine::show(std::string_view text) {
  // Even a first line waits, so that quick jobs print nothing.
  if (seconds_since_moment(last_) < 0.1) return;
  last_ = std::chrono::steady_clock::now();
  text = text.substr(0, width_ - 1);
  write_(fmt::format("\r{:{}}", text, shown_));
  shown_ = Index(text.size());
}

void StatusLine::clear() {
  if (shown_ > 0) write_(fmt::format("\r{:{}}\r", "", shown_));
  shown_ = 0;
}

}  // namespace stot
