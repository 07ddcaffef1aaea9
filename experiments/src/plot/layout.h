#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plot/chart.h"

namespace stot {

// gnuplot neither wraps text nor shares a legend among panels, so every place is worked out here, in
// pixels from the top left corner.

constexpr double kFontPixels = 12;
constexpr double kLinePixels = 17;
constexpr double kLegendSamplePixels = 34;

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

struct Tick {
  double position = 0;
  std::string text;  ///< In gnuplot's markup, unless the axis has categories. Empty for a minor tick.
};

/// An axis with its range and ticks decided.
struct Scale {
  bool log = false;
  Interval range;
  std::vector<Tick> ticks;

  /// Where a value lies between the ends of the range, from 0 to 1.
  double share(double value) const;
  double value(double share) const;
};

/// Text that is broken into lines. Its box is as wide as the longest.
struct Paragraph {
  Words lines;
  Box box;
};

struct PanelLayout {
  Box box;
  Scale x;
  Scale y;
  Scale colour;
  Paragraph title;
  Paragraph x_label;  ///< Only under the lowest panels.
  Paragraph y_label;  ///< Only beside the leftmost panels; its lines run upwards.
  bool has_colour_bar = false;
};

struct Layout {
  double width = 0;
  double height = 0;
  bool slanted_ticks = false;  ///< The x categories are too long to lie side by side.
  Paragraph title;
  std::vector<PanelLayout> panels;
  std::vector<Paragraph> legend;  ///< Each entry's sample stands left of its box.
  Paragraph note;
  Paragraph colour_label;
};

/// A little more than the text takes in DejaVu Sans, the widest of the usual sans-serif fonts.
double text_width(std::string_view text);
/// Breaks at spaces, or inside a word that is too long. Control characters become spaces.
Words wrap_text(std::string_view text, double width);

/// One line that is short enough for a tick or a tile.
std::string shortened(std::string_view text);

/// Fits a range and round ticks to the values that the axis can show. `tight` leaves no margin.
Scale make_scale(const ChartAxis& axis, const std::vector<double>& values, bool tight);

Layout lay_out(const Chart& chart);

/// A guide runs from (from, start) to (to, end), in shares of its panel's sides.
struct GuidePlace {
  double from = 0;
  double start = 0;
  double to = 1;
  double end = 0;
  bool under = false;  ///< Its text goes below it.
};

/// A sloped guide goes just under the data, as far to the right as there is room, or else in the top corner.
GuidePlace place_guide(const Guide& guide, const Panel& panel, const PanelLayout& place);

}  // namespace stot
