#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stot/experiments/settings.h"

namespace stot {

// What a figure shows, with no word of gnuplot. All text is the user's and is drawn as it is.

struct Interval {
  double low = 0;
  double high = 0;
};

struct ChartAxis {
  std::string label;
  bool log = false;
  std::optional<Interval> range;  ///< Empty: fitted to the data.
  Words categories;               ///< If any, they stand at 0, 1, 2, ...
};

/// A median with its band.
struct Mark {
  double x = 0;
  double y = 0;
  double low = 0;
  double high = 0;
  bool hollow = false;  ///< Its marker is an outline.
};

struct Series {
  enum class Shape { line, joined_points, points, dots, sites };

  Shape shape = Shape::line;
  Index style = 0;  ///< Its place in the legend, which decides colour, dashes and marker.
  std::vector<Mark> marks;
};

/// A straight line on the axes' scales, such as a power law on log axes.
struct Guide {
  double slope = 0;
  std::optional<double> level;  ///< For a horizontal line. Otherwise the line is put beside the data.
  std::string label;
};

/// A cell of a map over two categorical axes.
struct Tile {
  Index column = 0;
  Index row = 0;
  double value = 0;            ///< Coloured by the chart's colour axis, unless it has a style. NaN: blank.
  std::optional<Index> style;  ///< Its place in the legend.
  std::string text;
  std::string remark;  ///< A second line.
};

/// Pixels whose centres span the two intervals evenly. Row 0 is the lowest.
struct Raster {
  Matrix values;
  Interval x;
  Interval y;
  bool regions = false;  ///< The values number regions, which get flat colours and outlines.
};

struct Panel {
  std::string title;
  std::vector<Series> series;
  std::vector<Tile> tiles;
  std::optional<Raster> raster;
};

struct Chart {
  std::string title;
  ChartAxis x;
  ChartAxis y;
  std::optional<ChartAxis> colour;  ///< With a colour bar.
  bool shared_ranges = true;
  bool equal_scales = false;  ///< A unit is as long in x as in y.
  Index columns = 0;          ///< Panels side by side. 0: up to three.
  std::vector<Panel> panels;
  Words legend;
  std::set<std::string> notes;  ///< Under the legend.
  std::vector<Guide> guides;
};

/// A script that draws the chart into `name`.svg and `name`.png, in the folder where it is run.
std::string gnuplot_script(const Chart& chart, const std::string& name);

}  // namespace stot
