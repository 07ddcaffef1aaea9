#include <algorithm>
#include <cmath>

#include "plot/figures.h"

namespace stot {
namespace {

constexpr std::size_t kMostCurvePoints = 240;

bool can_show(const ChartAxis& axis, double value) {
  return std::isfinite(value) && (!axis.log || value > 0);
}

/// The median of the repeats, if the axis can show it. A band that it cannot show ends at the median.
void add_mark(double x, const std::vector<double>& repeats, const FigureData& data, const Chart& chart,
              Series& series, bool hollow = false) {
  const double middle = quantile(repeats, 0.5);
  if (!can_show(chart.x, x) || !can_show(chart.y, middle)) return;
  const auto edge = [&](double side) {
    const double value = quantile(repeats, 0.5 + side * data.figure.settings.real("band") / 2);
    return can_show(chart.y, value) ? value : middle;
  };
  series.marks.push_back({x, middle, edge(-1), edge(1), hollow});
}

/// One run's curve, straight between its points as the axes draw it, and level beyond its ends.
double height_at(const std::vector<Mark>& curve, double x, const Chart& chart) {
  const auto after = std::ranges::upper_bound(curve, x, {}, &Mark::x);
  if (after == curve.end()) return curve.back().y;
  if (after == curve.begin()) return curve.front().y;
  const Mark& before = *(after - 1);
  const double share = chart.x.log ? std::log(x / before.x) / std::log(after->x / before.x)
                                   : (x - before.x) / (after->x - before.x);
  return chart.y.log ? before.y * std::pow(after->y / before.y, share) : std::lerp(before.y, after->y, share);
}

/// From where half of the repeats have begun to where half of them have ended.
void add_median_curve(const Rows& rows, const FigureData& data, const Chart& chart, Series& series) {
  std::vector<std::vector<Mark>> curves;
  std::vector<double> starts;
  std::vector<double> ends;
  std::vector<double> grid;
  for (const Rows& run : group_rows(rows, {"run"})) {
    std::vector<Mark> curve;
    for (const Row* row : run) {
      const Mark point{row->number(data.x), row->number(data.y)};
      if (can_show(chart.x, point.x) && can_show(chart.y, point.y)) curve.push_back(point);
    }
    if (curve.empty()) continue;
    std::ranges::stable_sort(curve, {}, &Mark::x);
    for (const Mark& point : curve) grid.push_back(point.x);
    starts.push_back(curve.front().x);
    ends.push_back(curve.back().x);
    curves.push_back(std::move(curve));
  }
  if (curves.empty()) return;
  const double first = quantile(starts, 0.5);
  const double last = std::max(first, quantile(ends, 0.5));
  std::erase_if(grid, [&](double x) { return x < first || x >= last; });
  std::ranges::sort(grid);
  grid.erase(std::unique(grid.begin(), grid.end()), grid.end());
  grid.push_back(last);
  const std::size_t count = std::min(grid.size(), kMostCurvePoints);
  for (std::size_t k = 0; k < count; ++k) {
    const double x = grid[count == 1 ? 0 : k * (grid.size() - 1) / (count - 1)];
    std::vector<double> heights;
    heights.reserve(curves.size());
    for (const std::vector<Mark>& curve : curves) heights.push_back(height_at(curve, x, chart));
    add_mark(x, heights, data, chart, series);
  }
}

/// Calls `fill` for each series of each panel.
void add_each_series(const FigureData& data, Chart& chart, Series::Shape shape,
                     const std::function<void(const Rows&, Series&)>& fill) {
  for (std::size_t k = 0; k < data.panels.size(); ++k) {
    for (const Rows& rows : group_rows(data.panels[k], data.series)) {
      Series series{.shape = shape};
      if (!data.series.empty())
        series.style = place_in(chart.legend, describe_case(*rows.front(), data.series));
      fill(rows, series);
      chart.panels[k].series.push_back(std::move(series));
    }
  }
}

}  // namespace

void draw_curves(const FigureData& data, Chart& chart) {
  add_each_series(data, chart, Series::Shape::line,
                  [&](const Rows& rows, Series& series) { add_median_curve(rows, data, chart, series); });
}

void draw_points(const FigureData& data, Chart& chart) {
  const bool categorical = std::ranges::any_of(
      data.rows, [&](const Row* row) { return std::holds_alternative<std::string>(row->at(data.x)); });
  if (categorical) {
    chart.x.categories = categories_of(data.rows, data.x);
    chart.x.log = false;
  }
  const Settings& settings = data.figure.settings;
  const auto count =
      static_cast<double>(group_rows(data.rows, data.series).size() + (settings.has("beside") ? 1 : 0));
  const auto fill = [&](const Rows& rows, const std::string& y, Series& series) {
    // Markers of one category stand side by side.
    const double shift = (static_cast<double>(series.style) - (count - 1) / 2) * 0.6 / count;
    const bool x_is_measured =
        !data.findings.study.runs.back().coordinates.has(data.x) && data.x != "tolerance";
    for (const Rows& repeats : group_rows(
             rows, x_is_measured && !categorical ? data.findings.study.case_columns() : Words{data.x})) {
      const double x = categorical ? static_cast<double>(place_in(
                                         chart.x.categories, short_text(repeats.front()->at(data.x), 6))) +
                                         shift
                                   : quantile(numbers_of(repeats, data.x), 0.5);
      add_mark(x, numbers_of(repeats, y), data, chart, series, y == data.y && any_unconverged(repeats));
    }
    std::ranges::stable_sort(series.marks, {}, &Mark::x);
    if (std::ranges::any_of(series.marks, &Mark::hollow))
      chart.notes.insert("Hollow markers: stopped unconverged.");
  };
  const Series::Shape shape = categorical ? Series::Shape::points : Series::Shape::joined_points;
  add_each_series(data, chart, shape, [&](const Rows& rows, Series& series) { fill(rows, data.y, series); });
  if (!settings.has("beside")) return;
  if (chart.legend.empty()) chart.legend = {column_title(data.y)};
  const std::string column = column_name(settings.text("beside"));
  const Index style =
      place_in(chart.legend, settings.get<std::string>("beside-label").value_or(column_title(column)));
  for (std::size_t k = 0; k < data.panels.size(); ++k)
    fill(data.panels[k], column, chart.panels[k].series.emplace_back(Series{.shape = shape, .style = style}));
}

}  // namespace stot
