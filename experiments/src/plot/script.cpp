#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "plot/chart.h"
#include "plot/layout.h"

namespace stot {
namespace {

// Okabe and Ito's colours, which readers with a colour deficiency tell apart, and a wine red for their
// yellow, which is faint on white. Dashes and markers vary too, for print in grey.
constexpr std::array kColours = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                 0xE69F00, 0x56B4E9, 0x000000, 0x882255};
constexpr std::array kDashes = {"solid", "(10,4)", "(3,3)", "(12,3,3,3)", "(6,5)", "solid"};
// The number before each is its outline.
constexpr std::array kMarkers = {7, 5, 9, 13, 11, 15};
constexpr const char* kViridis =
    "(0 '#440154', 1 '#46327e', 2 '#365c8d', 3 '#277f8e', 4 '#1fa187', 5 '#4ac16d', 6 '#a0da39', 7 "
    "'#fde725')";

int style_colour(Index style) { return kColours[style % kColours.size()]; }

/// The colour half way to white, on which black text can be read.
int style_tint(Index style) { return ((style_colour(style) & 0xFEFEFE) >> 1) + 0x808080; }

std::string line_style(Index style) {
  return fmt::format("lc rgb '#{:06x}' lw 1.8 dt {}", style_colour(style), kDashes[style % kDashes.size()]);
}

std::string point_style(Index style, double size, bool hollow = false) {
  return fmt::format("pt {} ps {}*marker", kMarkers[style % kMarkers.size()] - (hollow ? 1 : 0), size);
}

/// Whatever gnuplot could take for code becomes an octal escape, which it reads with four digits after a
/// leading zero. Its SVG writer lets "&#x" through as markup, which an invisible joiner prevents.
std::string gnuplot_text(std::string_view text) {
  std::string quoted = "\"";
  for (std::size_t k = 0; k < text.size(); ++k) {
    const int code = static_cast<unsigned char>(text[k]);
    const bool plain = std::string_view("\"'`\\@#;").find(text[k]) == std::string_view::npos;
    quoted += plain ? std::string(1, text[k]) : fmt::format("\\{:0{}o}", code, code < 64 ? 4 : 3);
    if (text.substr(k).starts_with("&#")) quoted += "\u2060";
  }
  return quoted + '"';
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const Chart& chart) : chart_(chart), layout_(lay_out(chart)) {}

  std::string write(const std::string& name) {
    for (std::size_t k = 0; k < chart_.panels.size(); ++k) draw_panel(k);
    return fmt::format(
        "# Run `gnuplot {0}.gp` in this folder to draw {0}.svg and {0}.png.\n"
        "if (!exists('svg_file')) {{ svg_file = '{0}.svg'; png_file = '{0}.png' }}\n"
        "set encoding utf8\n{3}"
        "do for [png=0:1] {{\nreset\nif (png) {{\n"
        "set terminal pngcairo size 2*{1},2*{2} font 'Sans,{5}' fontscale 1.5 linewidth 2 dashlength "
        "1\n"
        "set output png_file\nmarker = 2; lift = 0.2; bold = 'Sans Bold'\n}} else {{\n"
        "set terminal svg size {1},{2} dynamic font 'sans-serif,{5}' background 'white'\n"
        "set output svg_file\nmarker = 0.75; lift = 0.45; bold = 'sans-serif Bold'\n}}\n"
        "set multiplot\nunset key\nset border lw 0.8 lc rgb '#444444'\nset tics nomirror out scale 0.6,0.3\n"
        "set palette defined {6}\n{4}unset multiplot\nunset output\n}}\n",
        name, layout_.width, layout_.height, data_, body_, kFontPixels, kViridis);
  }

 private:
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  std::string screen(double x, double y) const {
    return fmt::format("screen {:.5f},{:.5f}", x / layout_.width, 1 - y / layout_.height);
  }

  std::string add_data(const std::string& lines) {
    std::string name = fmt::format("$data{}", ++blocks_);
    data_ += fmt::format("{} << END\n{}END\n", name, lines);
    return name;
  }

  void label(std::string_view text, const std::string& place, std::string_view style) {
    say("set label {} at {} {} noenhanced front", gnuplot_text(text), place, style);
  }

  void centred_text(const Paragraph& text, std::string_view style = "") {
    double y = text.box.top - kLinePixels / 2;
    for (const std::string& line : text.lines) {
      label(line, screen(text.box.left + text.box.width / 2, y += kLinePixels),
            fmt::format("center {}", style));
    }
  }

  void upright_text(const Paragraph& text) {
    double x = text.box.left - kLinePixels / 2;
    for (const std::string& line : text.lines) {
      label(line, screen(x += kLinePixels, text.box.top), "center rotate by 90");
    }
  }

  void draw_legend() {
    for (Index style = 0; style < std::ssize(layout_.legend); ++style) {
      const Paragraph& entry = layout_.legend[style];
      const double y = entry.box.top + kLinePixels / 2;
      for (std::size_t k = 0; k < entry.lines.size(); ++k) {
        label(entry.lines[k], screen(entry.box.left, y + static_cast<double>(k) * kLinePixels), "left");
      }
      draw_sample(style, entry.box.left - kLegendSamplePixels, entry.box.left - 6, y);
    }
  }

  void draw_sample(Index style, double left, double right, double y) {
    std::optional<Series::Shape> shape;
    for (const Panel& panel : chart_.panels) {
      if (!panel.series.empty()) shape = panel.series.front().shape;
    }
    if (!shape) {
      say("set object rect from {} to {} fc rgb '#{:06x}' fs solid noborder noclip", screen(left + 8, y + 6),
          screen(right, y - 6), style_tint(style));
      return;
    }
    if (shape == Series::Shape::line || shape == Series::Shape::joined_points) {
      say("set arrow from {} to {} nohead {}", screen(left, y), screen(right, y), line_style(style));
    }
    if (shape != Series::Shape::line) {
      say("set label '' at {} point {} lc rgb '#{:06x}' front", screen((left + right) / 2, y),
          point_style(shape == Series::Shape::dots ? 0 : style, 0.9), style_colour(style));
    }
  }

  void set_axis(std::string_view name, const Scale& scale, bool categorical) {
    say("{} logscale {}", scale.log ? "set" : "unset", name);
    say("set {}range [{}:{}]", name, scale.range.low, scale.range.high);
    Words ticks;
    for (const Tick& tick : scale.ticks) {
      // A tick's text is a format.
      std::string text;
      for (const char letter : tick.text) text.append(letter == '%' ? 2 : 1, letter);
      ticks.push_back(fmt::format("{} {} {:d}", gnuplot_text(text), tick.position, text.empty()));
    }
    say("set {}tics ({}) {}", name, fmt::join(ticks, ", "), categorical ? "noenhanced" : "enhanced");
  }

  void set_frame(const PanelLayout& place) {
    const Box& box = place.box;
    say("unset label; unset arrow; unset object");
    say("set margins at screen {:.5f}, at screen {:.5f}, at screen {:.5f}, at screen {:.5f}",
        box.left / layout_.width, (box.left + box.width) / layout_.width,
        1 - (box.top + box.height) / layout_.height, 1 - box.top / layout_.height);
    set_axis("x", place.x, !chart_.x.categories.empty());
    set_axis("y", place.y, !chart_.y.categories.empty());
    set_axis("cb", place.colour, false);
    say("set xtics {}", layout_.slanted_ticks ? "rotate by 45 right" : "offset 0,lift");
    if (place.has_colour_bar) {
      say("set colorbox user origin {} size {:.5f},{:.5f}",
          screen(box.left + box.width + 10, box.top + box.height), 12 / layout_.width,
          box.height / layout_.height);
    } else {
      say("unset colorbox");
    }
    centred_text(place.title);
    centred_text(place.x_label);
    upright_text(place.y_label);
  }

  void add_series(const Series& series, Words& under, Words& over) {
    using Shape = Series::Shape;
    if (series.marks.empty()) return;
    const bool banded =
        std::ranges::any_of(series.marks, [](const Mark& mark) { return mark.low < mark.high; });
    std::string lines;
    for (const Mark& mark : series.marks) {
      lines += fmt::format("{:.8g} {:.8g} {:.8g} {:.8g}\n", mark.x, mark.y, mark.low, mark.high);
    }
    const std::string data = add_data(lines);
    const std::string colour = fmt::format("lc rgb '#{:06x}'", style_colour(series.style));
    const std::string marker = point_style(series.style, 0.9);
    const bool joined = series.shape == Shape::line || series.shape == Shape::joined_points;
    if (joined && series.marks.size() > 1) {
      if (banded) {
        under.push_back(fmt::format("{} using 1:3:4 with filledcurves {} fs transparent solid 0.18 noborder",
                                    data, colour));
      }
      over.push_back(fmt::format("{} with lines {}", data, line_style(series.style)));
      if (series.shape == Shape::joined_points) over.push_back(fmt::format("{} {} {}", data, marker, colour));
    } else if (series.shape == Shape::dots) {
      over.push_back(
          fmt::format("{} {} {}", data, point_style(0, series.marks.size() < 200 ? 0.8 : 0.3), colour));
    } else if (series.shape == Shape::sites) {
      over.push_back(fmt::format("{} {} lc rgb 'black'", data, point_style(0, 0.6)));
      over.push_back(fmt::format("{} {} lc rgb 'white'", data, point_style(0, 0.3)));
    } else {
      if (banded)
        over.push_back(fmt::format("{} using 1:3:(0):($4-$3) with vectors nohead {}", data, colour));
      over.push_back(fmt::format("{} {} {}", data, marker, colour));
    }
    hollow_out(series, over);
  }

  void hollow_out(const Series& series, Words& over) {
    std::string lines;
    for (const Mark& mark : series.marks) {
      if (mark.hollow) lines += fmt::format("{:.8g} {:.8g}\n", mark.x, mark.y);
    }
    if (lines.empty()) return;
    over.push_back(fmt::format("{0} {1} lc rgb 'white', {0} {2} lc rgb '#{3:06x}'", add_data(lines),
                               point_style(series.style, 0.9), point_style(series.style, 0.9, true),
                               style_colour(series.style)));
  }

  void add_tiles(const std::vector<Tile>& tiles, const Scale& colour, Words& plots) {
    std::string lines;
    for (const Tile& tile : tiles) {
      const bool shaded = chart_.colour && std::isfinite(colour.share(tile.value));
      const bool dark = shaded && colour.share(tile.value) < 0.6;
      if (shaded || tile.style) {
        lines +=
            fmt::format("{} {} {}\n", tile.column, tile.row, shaded ? tile.value : style_tint(*tile.style));
      }
      const bool split = !tile.remark.empty();
      const std::string style = fmt::format("center font ',10' tc rgb '{}'", dark ? "white" : "black");
      label(tile.text, fmt::format("{},{}", tile.column, tile.row + (split ? 0.16 : 0)), style);
      if (split) label(tile.remark, fmt::format("{},{}", tile.column, tile.row - 0.18), style);
    }
    if (lines.empty()) return;
    plots.push_back(fmt::format("{} using 1:2:(0.49):(0.48):3 with boxxyerror fs solid noborder lc {}",
                                add_data(lines), chart_.colour ? "palette" : "rgb variable"));
  }

  void add_raster(const Raster& raster, Words& plots) {
    const Matrix& values = raster.values;
    std::string lines;
    for (Index i = 0; i < values.rows(); ++i) {
      for (Index j = 0; j < values.cols(); ++j) {
        const double value = values(i, j);
        if (raster.regions) {
          const bool edge =
              value != values(std::max<Index>(i - 1, 0), j) || value != values(i, std::max<Index>(j - 1, 0));
          lines += fmt::format("{} ", edge ? 0x333333 : style_tint(static_cast<Index>(value) % 6));
        } else {
          lines += fmt::format("{:.5g} ", value);
        }
      }
      lines += '\n';
    }
    const auto along = [](int column, Interval span, Index count) {
      return fmt::format("({}+${}*{})", span.low, column,
                         (span.high - span.low) / static_cast<double>(count - 1));
    };
    plots.push_back(fmt::format("{} matrix using {}:{}:3 with {}", add_data(lines),
                                along(1, raster.x, values.cols()), along(2, raster.y, values.rows()),
                                raster.regions ? "rgbimage" : "image"));
  }

  void draw_guide(const Guide& guide, const Panel& panel, const PanelLayout& place) {
    const GuidePlace line = place_guide(guide, panel, place);
    if (!(line.start >= 0 && line.start <= 1)) return;
    say("set arrow from graph {},{} to graph {},{} nohead lc rgb '#555555'", line.from, line.start, line.to,
        line.end);
    const bool text_right = line.start != line.end && line.under == (line.end > line.start);
    label(fmt::format("{}", fmt::join(wrap_text(guide.label, place.box.width), " ")),
          fmt::format("graph {},{}", guide.level ? 0.98 : (line.from + line.to) / 2,
                      (line.start + line.end) / 2 + (line.under ? -0.045 : 0.045)),
          fmt::format("{} font ',10' tc rgb '#555555'", text_right ? "left" : "right"));
  }

  void draw_panel(std::size_t index) {
    const Panel& panel = chart_.panels[index];
    const PanelLayout& place = layout_.panels[index];
    set_frame(place);
    if (index == 0) {
      centred_text(layout_.title, fmt::format("font bold.',{}'", kFontPixels));
      upright_text(layout_.colour_label);
      draw_legend();
      centred_text(layout_.note, "font ',10' tc rgb '#555555'");
    }
    Words plots;
    Words over;
    if (panel.raster) add_raster(*panel.raster, plots);
    add_tiles(panel.tiles, place.colour, plots);
    if (!panel.raster && panel.tiles.empty()) say("set grid xtics ytics back lt 1 lw 0.5 lc rgb '#e4e4e4'");
    for (const Series& series : panel.series) add_series(series, plots, over);
    plots.insert(plots.end(), over.begin(), over.end());
    for (const Guide& guide : chart_.guides) draw_guide(guide, panel, place);
    if (plots.empty() && panel.tiles.empty()) label("no values to draw", "graph 0.5,0.5", "center");
    say("plot {}", fmt::join(plots.empty() ? Words{"NaN"} : plots, ", \\\n     "));
  }

  const Chart& chart_;
  Layout layout_;
  std::string data_;
  std::string body_;
  int blocks_ = 0;
};

}  // namespace

std::string gnuplot_script(const Chart& chart, const std::string& name) {
  return ScriptWriter(chart).write(name);
}

}  // namespace stot
