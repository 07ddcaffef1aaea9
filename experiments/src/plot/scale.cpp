#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plot/layout.h"

namespace stot {
namespace {

constexpr double kLongestCategoryPixels = 190;

Interval fit_range(const std::vector<double>& values, bool log, bool tight) {
  std::vector<double> shown;
  for (const double value : values) {
    if (std::isfinite(value) && (!log || value > 0)) shown.push_back(log ? std::log10(value) : value);
  }
  if (shown.empty()) shown = {0, 1};
  const auto [low, high] = std::ranges::minmax(shown);
  const double size = std::max(std::abs(low), std::abs(high));
  const bool flat = high - low <= 1e-9 * size;
  const double margin = !flat ? (tight ? 0 : 0.04 * (high - low)) : (log || size == 0 ? 0.5 : 0.1 * size);
  if (log) return {std::pow(10.0, low - margin), std::pow(10.0, high + margin)};
  return {low - margin, high + margin};
}

std::vector<Tick> even_ticks(Interval range) {
  const double rough = (range.high - range.low) / 6;
  const double unit = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = unit * (rough <= unit ? 1 : rough <= 2 * unit ? 2 : rough <= 5 * unit ? 5 : 10);
  std::vector<Tick> ticks;
  for (auto k = static_cast<Index>(std::ceil(range.low / step)); k * step <= range.high; ++k) {
    ticks.push_back({k * step, fmt::format("{:.10g}", k * step)});
  }
  return ticks;
}

std::vector<Tick> decade_ticks(Interval range) {
  const double decades = std::log10(range.high) - std::log10(range.low);
  const int stride = static_cast<int>(std::ceil(decades / 7));
  std::vector<Tick> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(range.low))); power <= std::log10(range.high);
       ++power) {
    for (int digit = 1; digit <= (stride == 1 ? 9 : 1); ++digit) {
      const double position = digit * std::pow(10.0, power);
      if (position < range.low || position > range.high) continue;
      std::string text;
      if (decades < 2) {
        if (digit <= 2 || digit == 5 || (digit == 3 && decades < 1.2)) text = fmt::format("{:g}", position);
      } else if (digit == 1 && power % stride == 0) {
        text = fmt::format("10^{{{}}}", power);
      }
      ticks.push_back({position, text});
    }
  }
  return ticks;
}

}  // namespace

double Scale::share(double value) const {
  if (log) return std::log(value / range.low) / std::log(range.high / range.low);
  return (value - range.low) / (range.high - range.low);
}

double Scale::value(double share) const {
  return log ? range.low * std::pow(range.high / range.low, share) : std::lerp(range.low, range.high, share);
}

std::string shortened(std::string_view text) {
  const Words lines = wrap_text(text, kLongestCategoryPixels);
  return lines.empty() ? " " : lines.front() + (lines.size() > 1 ? "…" : "");
}

Scale make_scale(const ChartAxis& axis, const std::vector<double>& values, bool tight) {
  Scale scale;
  if (!axis.categories.empty()) {
    scale.range = {-0.5, static_cast<double>(axis.categories.size()) - 0.5};
    for (const std::string& category : axis.categories) {
      scale.ticks.push_back({static_cast<double>(scale.ticks.size()), shortened(category)});
    }
    return scale;
  }
  scale.log = axis.log;
  scale.range = axis.range.value_or(fit_range(values, axis.log, tight));
  const bool wide = axis.log && scale.range.high > 6 * scale.range.low;
  scale.ticks = wide ? decade_ticks(scale.range) : even_ticks(scale.range);
  return scale;
}

GuidePlace place_guide(const Guide& guide, const Panel& panel, const PanelLayout& place) {
  if (guide.level) {
    const double height = place.y.share(*guide.level);
    return {.start = height, .end = height, .under = height > 0.9};
  }
  constexpr double kClearance = 0.05;
  const auto span = [](const Scale& scale) {
    return scale.log ? std::log10(scale.range.high / scale.range.low) : scale.range.high - scale.range.low;
  };
  const double slope = guide.slope * span(place.x) / span(place.y);
  const double length = 0.3 / std::max(std::abs(slope), 1.0);
  const double rise = slope * length;
  for (int step = 19; 0.05 * step > length + kClearance; --step) {
    const double to = 0.05 * step;
    std::vector<double> heights;
    for (const Series& series : panel.series) {
      for (const Mark& mark : series.marks) {
        const double along = place.x.share(mark.x) - (to - length);
        if (along > -0.15 && along < length + 0.15)
          heights.push_back(place.y.share(mark.low) - slope * along);
      }
    }
    if (heights.empty()) continue;
    const double start = std::ranges::min(heights) - kClearance;
    if (std::min(start, start + rise) > 0.02 && to - length / 2 > 0.25)
      return {to - length, start, to, start + rise, true};
  }
  const double start = 0.9 - std::max(rise, 0.0);
  return {0.95 - length, start, 0.95, start + rise, false};
}

}  // namespace stot
