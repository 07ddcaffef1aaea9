#pragma once

#include <string>
#include <vector>

#include "plot/chart.h"
#include "plot/findings.h"

namespace stot {

/// The config's figures, or the usual ones for its command if it has none.
std::vector<FigureSpec> figures_of(const Findings& findings);

/// Before any run: refuses ranges that are none, and columns that no run will have, as far as is known.
void check_figures(const Study& study);

/// A figure that cannot be made is an InputError.
Chart make_chart(const FigureSpec& figure, const Findings& findings);

// What the kinds share.

/// The rows that a figure draws, split into panels.
struct FigureData {
  const FigureSpec& figure;
  const Findings& findings;
  std::string x;
  std::string y;
  std::string z;
  Words series;
  Rows rows;
  std::vector<Rows> panels;  ///< Chart::panels has one for each.
};

/// Rounded for reading: "0.0123", "1e6".
std::string short_text(const Cell& cell, int digits = 3);
/// "marginal_error" as "marginal error", and the usual symbols for the usual columns.
std::string column_title(const std::string& column);
/// The distinct values of a column, in order of appearance.
Words categories_of(const Rows& rows, const std::string& column);
/// A name's place in a list, to which it is added if need be.
Index place_in(Words& names, const std::string& name);
/// "SAG, ε = 0.1".
std::string describe_case(const Row& row, const Words& columns);

void draw_curves(const FigureData& data, Chart& chart);
void draw_points(const FigureData& data, Chart& chart);
void draw_heatmap(const FigureData& data, Chart& chart);
void draw_winners(const FigureData& data, Chart& chart);
void draw_pictures(const FigureData& data, Chart& chart);

}  // namespace stot
