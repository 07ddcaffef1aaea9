#include <algorithm>
#include <cmath>
#include <limits>

#include "plot/figures.h"
#include "plot/layout.h"
#include "runner/pictures.h"

namespace stot {
namespace {

constexpr Index kMostSites = 2000;
/// On a log scale, a plan is drawn down to this share of its largest entry.
constexpr double kFaintestMass = 1e-6;

/// Calls `fill` for each cell of each panel that has runs.
void add_each_tile(const FigureData& data, Chart& chart,
                   const std::function<void(const Rows&, Tile&)>& fill) {
  chart.x.categories = categories_of(data.rows, data.x);
  chart.y.categories = categories_of(data.rows, data.y);
  for (std::size_t k = 0; k < data.panels.size(); ++k) {
    for (const Rows& rows : group_rows(data.panels[k], {data.x, data.y})) {
      Tile tile{.column = place_in(chart.x.categories, short_text(rows.front()->at(data.x), 6)),
                .row = place_in(chart.y.categories, short_text(rows.front()->at(data.y), 6))};
      fill(rows, tile);
      chart.panels[k].tiles.push_back(std::move(tile));
    }
  }
}

/// The median over repeats, of which one that did not converge counts as infinite.
double finished_median(const Rows& repeats, const std::string& column) {
  std::vector<double> values;
  for (const Row* row : repeats) {
    const bool counts = row->text("status") == "done" && !std::isnan(row->number(column));
    values.push_back(counts ? row->number(column) : std::numeric_limits<double>::infinity());
  }
  return quantile(values, 0.5);
}

Series cloud_series(const Matrix& points, Series::Shape shape, Index style) {
  Series series{.shape = shape, .style = style};
  for (const auto point : points.rowwise()) series.marks.push_back({point[0], point[1], point[1], point[1]});
  return series;
}

void draw_plan(const Matrix& plan, const ChartAxis& colour, Panel& panel) {
  // A raster has at least two pixels each way.
  const Matrix pixels = plan.replicate(plan.rows() == 1 ? 2 : 1, plan.cols() == 1 ? 2 : 1) / plan.maxCoeff();
  panel.raster = {pixels.cwiseMax(colour.log ? kFaintestMass : 0), {0, 1}, {0, 1}};
}

void draw_plane(Arrays& arrays, const std::string& kind, Panel& panel) {
  const Matrix& frame = arrays["frame"];
  panel.raster = {arrays[kind], {frame(0, 0), frame(1, 0)}, {frame(0, 1), frame(1, 1)}, kind == "cells"};
  if (arrays["sites"].rows() <= kMostSites)
    panel.series.push_back(cloud_series(arrays["sites"], Series::Shape::sites, 0));
}

void name_axis(ChartAxis& axis, const char* usual) {
  if (axis.label.empty()) axis.label = usual;
}

}  // namespace

void draw_heatmap(const FigureData& data, Chart& chart) {
  add_each_tile(data, chart, [&](const Rows& rows, Tile& tile) {
    tile.value = quantile(numbers_of(rows, data.z), 0.5);
    const bool is_work = std::ranges::find(kWorkColumns, data.z) != kWorkColumns.end();
    if (!std::isnan(tile.value))
      tile.text = (is_work && any_unconverged(rows) ? "> " : "") + short_text(tile.value);
  });
}

void draw_winners(const FigureData& data, Chart& chart) {
  for (const Rows& rows : group_rows(data.rows, data.series))
    place_in(chart.legend, describe_case(*rows.front(), data.series));
  add_each_tile(data, chart, [&](const Rows& rows, Tile& tile) {
    std::vector<std::pair<double, Index>> ranking;
    for (const Rows& repeats : group_rows(rows, data.series)) {
      const double spent = finished_median(repeats, data.z);
      if (std::isfinite(spent))
        ranking.emplace_back(spent, place_in(chart.legend, describe_case(*repeats.front(), data.series)));
    }
    tile.text = "none";
    if (ranking.empty()) return;
    std::ranges::sort(ranking);
    tile.style = ranking[0].second;
    tile.remark = ranking.size() > 1 ? short_text(ranking[1].first / ranking[0].first, 2) + "×" : "alone";
    tile.text = shortened(chart.legend[*tile.style]);
  });
}

void draw_pictures(const FigureData& data, Chart& chart) {
  const std::string& kind = data.figure.settings.text("kind");
  chart.equal_scales = true;
  for (std::size_t k = 0; k < data.panels.size(); ++k) {
    const std::string name = data.panels[k].front()->text("run");
    Arrays arrays =
        data.findings.folder.arrays(*std::ranges::find(data.findings.study.runs, name, &Run::name));
    Panel& panel = chart.panels[k];
    if (kind == "scatter") {
      for (const auto& [array, points] : arrays) {
        if (!array.starts_with(kCloudPrefix)) continue;
        const Index style = place_in(chart.legend, column_title(array.substr(kCloudPrefix.size())));
        panel.series.push_back(cloud_series(points, Series::Shape::dots, style));
      }
    } else if (arrays.contains(kind)) {
      kind == "plan" ? draw_plan(arrays[kind], *chart.colour, panel) : draw_plane(arrays, kind, panel);
    }
    if (!panel.raster && panel.series.empty()) {
      throw InputError(data.figure.origin + ": the run " + name +
                       " kept nothing for this figure; `stot run` makes it");
    }
  }
  if (kind == "plan") {
    name_axis(chart.x, "share of the target's rows");
    name_axis(chart.y, "share of the source's rows");
  }
  if (chart.colour)
    name_axis(*chart.colour, kind == "plan" ? "mass, over the panel's largest" : "c-transform");
}

}  // namespace stot
