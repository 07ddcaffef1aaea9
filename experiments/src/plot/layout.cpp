#include "plot/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stot {
namespace {

constexpr double kEdgePixels = 10;
constexpr double kColourBarPixels = 34;

bool continues_letter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// The width of the letter that this byte starts, in units of the font's size.
double letter_width(char byte) {
  if (continues_letter(byte)) return 0;
  if (std::string_view(" ,.:;'|!()/fijlrt").find(byte) != std::string_view::npos) return 0.38;
  if (static_cast<unsigned char>(byte) >= 0xE0U) return 1;
  if (std::string_view("MWmw%@").find(byte) != std::string_view::npos) return 1;
  return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ? 0.64 : 0.76;
}

Paragraph make_paragraph(std::string_view text, double width) {
  Paragraph paragraph{.lines = wrap_text(text, width)};
  for (const std::string& line : paragraph.lines) {
    paragraph.box.width = std::max(paragraph.box.width, text_width(line));
    paragraph.box.height += kLinePixels;
  }
  return paragraph;
}

Paragraph placed(Paragraph paragraph, double left, double top) {
  paragraph.box.left = left;
  paragraph.box.top = top;
  return paragraph;
}

Paragraph centred(const Paragraph& paragraph, const Box& over, double top) {
  return placed(paragraph, over.left + (over.width - paragraph.box.width) / 2, top);
}

/// Everything that the three axes must cover.
struct Extents {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> colour;

  void add(const Panel& panel) {
    for (const Series& series : panel.series) {
      for (const Mark& mark : series.marks) {
        x.push_back(mark.x);
        y.insert(y.end(), {mark.y, mark.low, mark.high});
      }
    }
    for (const Tile& tile : panel.tiles) colour.push_back(tile.value);
    if (const std::optional<Raster>& raster = panel.raster) {
      x.insert(x.end(), {raster->x.low, raster->x.high});
      y.insert(y.end(), {raster->y.low, raster->y.high});
      colour.insert(colour.end(), {raster->values.minCoeff(), raster->values.maxCoeff()});
    }
  }
};

std::vector<PanelLayout> scale_panels(const Chart& chart) {
  Extents all;
  for (const Panel& panel : chart.panels) all.add(panel);
  std::vector<PanelLayout> layouts;
  for (const Panel& panel : chart.panels) {
    Extents extents = chart.shared_ranges ? all : Extents();
    extents.add(panel);
    for (const Guide& guide : chart.guides) {
      if (guide.level) extents.y.push_back(*guide.level);
    }
    const bool tight = panel.raster.has_value();
    layouts.push_back({.x = make_scale(chart.x, extents.x, tight),
                       .y = make_scale(chart.y, extents.y, tight),
                       .colour = make_scale(chart.colour.value_or(ChartAxis()), extents.colour, true)});
  }
  return layouts;
}

double widest_tick(const std::vector<PanelLayout>& panels, Scale PanelLayout::*scale) {
  double widest = 0;
  for (const PanelLayout& panel : panels) {
    for (const Tick& tick : (panel.*scale).ticks) {
      const double markup = tick.text.starts_with("10^{") ? text_width("^{}") : 0;
      widest = std::max(widest, text_width(tick.text) - markup);
    }
  }
  return widest;
}

/// Drops every other number until the rest have room.
void thin_ticks(Scale& scale, double room) {
  std::vector<Tick*> labelled;
  for (Tick& tick : scale.ticks) {
    if (!tick.text.empty()) labelled.push_back(&tick);
  }
  const auto stride = static_cast<std::size_t>(std::ceil(static_cast<double>(labelled.size()) / room));
  for (std::size_t k = 0; k < labelled.size(); ++k) {
    if (k % stride != 0) labelled[k]->text.clear();
  }
}

double category_width(const Chart& chart) {
  double width = 30;
  for (const Panel& panel : chart.panels) {
    for (const Tile& tile : panel.tiles) width = std::max(width, 0.85 * text_width(tile.text) + 10);
  }
  return width;
}

Box panel_size(const Chart& chart, const PanelLayout& first, Index columns) {
  Box size{.width = columns == 1 ? 470.0 : columns == 2 ? 330.0 : 250.0};
  size.height = size.width * (columns == 1 ? 0.64 : 0.8);
  if (chart.equal_scales) {
    const double shape = (first.y.range.high - first.y.range.low) / (first.x.range.high - first.x.range.low);
    size.width = std::min(size.width, 360.0) * std::min(1.0, 1 / std::min(shape, 2.0));
    size.height = size.width * std::clamp(shape, 0.25, 2.0);
  }
  const bool tiled = !chart.panels.front().tiles.empty();
  size.width = std::max(size.width, category_width(chart) * static_cast<double>(chart.x.categories.size()));
  if (tiled) size.height = std::max(110.0, 40.0 * static_cast<double>(chart.y.categories.size()));
  return size;
}

constexpr double kLegendGapPixels = 16;

double legend_pitch(const Paragraph& entry) {
  return kLegendSamplePixels + entry.box.width + kLegendGapPixels;
}

/// The number of entries on each line, if a line has this much room.
std::vector<Index> flow_legend(const std::vector<Paragraph>& entries, double room) {
  std::vector<Index> counts;
  double used = 0;
  for (const Paragraph& entry : entries) {
    if (counts.empty() || used + legend_pitch(entry) > room + kLegendGapPixels) {
      counts.push_back(0);
      used = 0;
    }
    ++counts.back();
    used += legend_pitch(entry);
  }
  return counts;
}

/// Flows the entries into centred lines of about equal length from `top` down, and returns where they end.
double place_legend(const Words& entries, double top, Layout& layout) {
  double room = layout.width - 2 * kEdgePixels;
  for (const std::string& entry : entries) {
    layout.legend.push_back(make_paragraph(entry, room - kLegendSamplePixels));
  }
  const std::size_t lines = flow_legend(layout.legend, room).size();
  while (room > kLegendGapPixels && flow_legend(layout.legend, room - kLegendGapPixels).size() == lines)
    room -= kLegendGapPixels;
  auto first = layout.legend.begin();
  for (const Index count : flow_legend(layout.legend, room)) {
    const auto last = first + count;
    const double used = std::transform_reduce(first, last, -kLegendGapPixels, std::plus(), legend_pitch);
    double left = (layout.width - used) / 2;
    double height = kLinePixels;
    for (; first != last; ++first) {
      *first = placed(*first, left + kLegendSamplePixels, top);
      left += legend_pitch(*first);
      height = std::max(height, first->box.height);
    }
    top += height + 2;
  }
  return top;
}

}  // namespace

double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : text) width += letter_width(byte);
  return width * kFontPixels;
}

Words wrap_text(std::string_view text, double width) {
  Words lines;
  std::string line;
  for (const char byte : text) {
    if (!line.empty() && !continues_letter(byte) && text_width(line + byte) > width) {
      const std::size_t space = line.rfind(' ');
      lines.push_back(line.substr(0, space));
      line = space == std::string::npos ? "" : line.substr(space + 1);
    }
    line += static_cast<unsigned char>(byte) < ' ' || byte == '\x7F' ? ' ' : byte;
  }
  if (!line.empty()) lines.push_back(line);
  return lines;
}

Layout lay_out(const Chart& chart) {
  Layout layout{.panels = scale_panels(chart)};
  const auto count = static_cast<Index>(chart.panels.size());
  const Index columns = std::min(count, chart.columns > 0 ? chart.columns : count == 4 ? 2 : 3);
  const Box size = panel_size(chart, layout.panels.front(), columns);
  const Paragraph x_label = make_paragraph(chart.x.label, size.width);
  const Paragraph y_label = make_paragraph(chart.y.label, size.height + 2 * kLinePixels);
  layout.colour_label = make_paragraph(chart.colour ? chart.colour->label : "", size.height);

  const double x_tick = widest_tick(layout.panels, &PanelLayout::x);
  const auto categories = static_cast<double>(chart.x.categories.size());
  layout.slanted_ticks = categories * (x_tick + 6) > size.width;
  const double below = layout.slanted_ticks ? 0.72 * x_tick + 22 : 26;
  const double slant_overhang = layout.slanted_ticks ? 0.72 * x_tick - size.width / categories / 2 : 0;
  const double before = std::max(widest_tick(layout.panels, &PanelLayout::y) + 14, slant_overhang);
  const double bar = chart.colour ? kColourBarPixels + widest_tick(layout.panels, &PanelLayout::colour) : 0;
  const double overhang = categories > 0 ? 8 : std::max(8.0, x_tick / 2);
  const double pitch = before + size.width + overhang + (chart.shared_ranges ? 0 : bar);
  const double left = kEdgePixels + y_label.box.height;
  const double right = left + static_cast<double>(columns) * pitch + (chart.shared_ranges ? bar : 0);
  layout.width = std::ceil(right + layout.colour_label.box.height + kEdgePixels);

  // The title is drawn in bold.
  const Paragraph title = make_paragraph(chart.title, (layout.width - 2 * kEdgePixels) / 1.15);
  layout.title = centred(title, {.width = layout.width}, kEdgePixels);
  double top = kEdgePixels + title.box.height + 6;
  for (Index first = 0; first < count; first += columns) {
    const Index last = std::min(count, first + columns);
    double heading = 0;
    for (Index k = first; k < last; ++k) {
      layout.panels[k].title = make_paragraph(chart.panels[k].title, size.width + 16);
      heading = std::max(heading, layout.panels[k].title.box.height);
    }
    top += heading + 4;
    double footing = 0;
    for (Index k = first; k < last; ++k) {
      PanelLayout& panel = layout.panels[k];
      panel.box = {left + static_cast<double>(k - first) * pitch + before, top, size.width, size.height};
      panel.title = centred(panel.title, panel.box, top - panel.title.box.height - 4);
      if (categories == 0) thin_ticks(panel.x, std::max(2.0, size.width / (x_tick + 8)));
      if (k + columns >= count) panel.x_label = centred(x_label, panel.box, top + size.height + below);
      if (k == first) panel.y_label = placed(y_label, kEdgePixels, top + size.height / 2);
      panel.has_colour_bar = chart.colour && (!chart.shared_ranges || k == columns - 1);
      footing = std::max(footing, panel.x_label.box.height);
    }
    top += size.height + below + footing + 6;
  }
  layout.colour_label = placed(layout.colour_label, right, layout.panels.front().box.top + size.height / 2);
  top = place_legend(chart.legend, top, layout);
  const std::string notes = fmt::format("{}", fmt::join(chart.notes, " "));
  layout.note = centred(make_paragraph(notes, layout.width), {.width = layout.width}, top);
  layout.height = std::ceil(top + layout.note.box.height + kEdgePixels / 2);
  return layout;
}

}  // namespace stot
