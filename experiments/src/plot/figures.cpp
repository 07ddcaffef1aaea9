#include "plot/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "runner/execute.h"

namespace stot {
namespace {

constexpr Index kMostPanels = 64;

bool contains_word(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Words columns_in(const Settings& settings, std::string_view key) {
  Words columns = settings.words(key);
  for (std::string& column : columns) column = column_name(column);
  return columns;
}

/// The columns on x, y and z, with the kind's defaults.
std::array<std::string, 3> axis_columns(const FigureSpec& figure) {
  const std::string& kind = figure.settings.text("kind");
  const auto column = [&](const char* axis, const char* fallback) {
    return column_name(figure.settings.get<std::string>(axis).value_or(fallback));
  };
  if (kind == "curves") return {column("x", "passes"), column("y", "marginal_error"), ""};
  if (kind == "speedup") return {"tolerance", column("y", "passes"), ""};
  return {column("x", ""), column("y", ""), column("z", kind == "winners" ? "seconds" : "")};
}

void check_columns(const FigureSpec& figure, const Words& valid) {
  Words used = columns_in(figure.settings, "series");
  for (const std::string& column : columns_in(figure.settings, "panels")) used.push_back(column);
  for (const std::string& column : axis_columns(figure)) used.push_back(column);
  used.push_back(column_name(figure.settings.get<std::string>("beside").value_or("")));
  for (const std::string& column : used) {
    if (column.empty() || contains_word(valid, column)) continue;
    throw InputError(fmt::format("{}: this figure's runs have no column '{}'; did you mean '{}'?",
                                 figure.origin, column, nearest_name(column, valid)));
  }
}

ChartAxis make_axis(const FigureSpec& figure, const std::string& name, const std::string& column) {
  const Settings& settings = figure.settings;
  const std::string& kind = settings.text("kind");
  const char* usual_log = kind == "curves"    ? (axis_columns(figure)[0] == "samples" ? "xy" : "y")
                          : kind == "speedup" ? "xy"
                                              : "";
  ChartAxis axis{.label = settings.get<std::string>(name + "-label").value_or(column_title(column)),
                 .log = settings.get<std::string>("log").value_or(usual_log).find(name) != std::string::npos};
  if (!settings.has(name + "-range")) return axis;
  const std::vector<double> ends = settings.reals(name + "-range");
  if (ends.size() != 2 || !std::isfinite(ends[1] - ends[0]) || ends[0] >= ends[1] ||
      (axis.log && ends[0] <= 0)) {
    throw InputError(
        fmt::format("{}: {}-range takes two rising numbers, above 0 on a log axis", figure.origin, name));
  }
  axis.range = {ends[0], ends[1]};
  return axis;
}

/// Per run and tolerance, the baseline's work over the run's, where both reached it.
Table speed_ups(const FigureSpec& figure, const Findings& findings, const std::string& work) {
  Words same_problem = findings.study.case_columns();
  std::erase(same_problem, "label");
  same_problem.emplace_back("tolerance");
  Table ratios;
  for (const Rows& rivals : group_rows(all_rows(findings.milestones), same_problem)) {
    Rows baseline = rivals;
    std::erase_if(baseline,
                  [&](const Row* row) { return row->text("label") != figure.settings.text("baseline"); });
    for (const Row* row : rivals) {
      const auto twin = std::ranges::find(baseline, row->number("repeat"),
                                          [](const Row* other) { return other->number("repeat"); });
      const double spent =
          twin != baseline.end() ? (*twin)->number(work) : quantile(numbers_of(baseline, work), 0.5);
      if (std::isfinite(spent)) ratios.emplace_back(*row).set(work, spent / row->number(work));
    }
  }
  return ratios;
}

/// Runs that differ in more than the repeat never share a median: what the figure does not show otherwise
/// gets panels.
Words panel_columns(const FigureData& data) {
  Words panels = columns_in(data.figure.settings, "panels");
  const Words axes = data.findings.study.case_columns();
  Words shown = data.series;
  for (const std::string& column : {data.x, data.y}) {
    const auto is_coordinate = [&](const Run& run) { return run.coordinates.has(column); };
    if (std::ranges::any_of(data.findings.study.runs, is_coordinate)) shown.push_back(column);
  }
  shown.insert(shown.end(), panels.begin(), panels.end());
  for (const std::string& axis : axes) {
    const std::size_t groups = group_rows(data.rows, shown).size();
    shown.push_back(axis);
    if (group_rows(data.rows, shown).size() > groups) panels.push_back(axis);
  }
  return panels;
}

FigureData select_data(const FigureSpec& figure, const Findings& findings, const Table& table) {
  const auto [x, y, z] = axis_columns(figure);
  FigureData data{figure, findings, x, y, z, columns_in(figure.settings, "series")};
  std::set<std::string> runs;
  for (const Row& row : findings.results) {
    const bool drawn = row.text("status") != "failed" && (!figure.is_picture() || row.number("repeat") == 1);
    if (drawn && figure.where.matches(row)) runs.insert(row.text("run"));
  }
  for (const Row& row : table) {
    if (runs.contains(row.text("run"))) data.rows.push_back(&row);
  }
  if (data.rows.empty()) throw InputError(fmt::format("{}: no finished run fits this figure", figure.origin));
  check_columns(figure, column_names(table));
  const std::string& kind = figure.settings.text("kind");
  const bool by_label = !figure.is_picture() && kind != "heatmap" && x != "label" &&
                        !contains_word(columns_in(figure.settings, "panels"), "label");
  if (!figure.settings.has("series") && by_label) {
    const Words axes = findings.study.case_columns();
    if (contains_word(axes, "label")) {
      data.series = {"label"};
    } else if (kind == "curves" && !axes.empty() && !figure.settings.has("panels")) {
      data.series = {axes.back()};
    }
  }
  return data;
}

void check_baseline(const FigureSpec& figure, const Config& config) {
  Words labels;
  for (const SweepCase& method : config.methods.cases) labels.push_back(cell_text(method.label));
  const std::string& baseline = figure.settings.text("baseline");
  if (contains_word(labels, baseline)) return;
  throw InputError(fmt::format("{}: no method has the label '{}'; did you mean '{}'?", figure.origin,
                               baseline, nearest_name(baseline, labels)));
}

void check_tolerance_column(const Config& config) {
  const std::string column = column_name(config.experiment.text("tolerance-of"));
  if (contains_word(trace_columns(), column)) return;
  throw InputError(fmt::format("{}: a trace has no column '{}'; did you mean '{}'?",
                               config.origins.at("tolerance-of"), column,
                               nearest_name(column, trace_columns())));
}

/// Says what epsilon is a multiple of, where the figure shows its values.
void note_epsilon_unit(const FigureData& data, const Words& panels, Chart& chart) {
  if (data.x != "epsilon" && data.y != "epsilon" && !contains_word(data.series, "epsilon") &&
      !contains_word(panels, "epsilon")) {
    return;
  }
  const Study& study = data.findings.study;
  const Run& run = *std::ranges::find(study.runs, data.rows.front()->text("run"), &Run::name);
  const std::string unit = make_job(run, study.config).own.text("epsilon-unit");
  if (unit != "absolute") chart.notes.insert(fmt::format("ε is in units of the {} cost.", unit));
}

FigureSpec usual_figure(const std::vector<std::pair<const char*, std::string>>& keys) {
  FigureSpec figure{.settings = Settings(figure_options()), .origin = "a default figure"};
  for (const auto& [key, value] : keys) figure.settings.set(key, value);
  return figure;
}

}  // namespace

std::vector<FigureSpec> figures_of(const Findings& findings) {
  if (!findings.study.config.figures.empty()) return findings.study.config.figures;
  const auto has = [](const Table& table, const char* column) {
    return !numbers_of(all_rows(table), column).empty();
  };
  std::vector<FigureSpec> figures;
  const std::string work = has(findings.traces, "passes") ? "passes" : "samples";
  for (const char* y : {"marginal_error", "gap", "potential_error"}) {
    if (!has(findings.traces, "step_epsilon") || !has(findings.traces, y)) continue;
    for (const std::string& x : {work, std::string("seconds")})
      figures.push_back(usual_figure({{"x", x}, {"y", y}}));
  }
  const Words axes = findings.study.case_columns();
  for (const char* y : {"distance", "accuracy", "value"}) {
    if (figures.empty() && has(findings.results, y)) {
      figures.push_back(
          usual_figure({{"kind", "points"}, {"x", axes.empty() ? "run" : axes.front()}, {"y", y}}));
    }
  }
  return figures;
}

void check_figures(const Study& study) {
  study.config.experiment.reals("tolerances");
  Row coordinates;
  bool only_solves = true;
  for (const Run& run : study.runs) {
    coordinates.merge(run.coordinates);
    for (const Entry& entry : run.entries)
      only_solves &= entry.key != "command" || to_text(entry.value) == "solve";
  }
  if (only_solves) check_tolerance_column(study.config);
  for (const FigureSpec& figure : study.config.figures) {
    for (const char* axis : {"x", "y", "z"}) make_axis(figure, axis, "");
    const std::string& kind = figure.settings.text("kind");
    Words valid = kind == "curves"    ? trace_columns()
                  : kind == "speedup" ? kWorkColumns
                                      : solve_result_columns();
    for (const std::string& column : column_names({coordinates})) valid.push_back(column);
    if (kind == "speedup") {
      valid.emplace_back("tolerance");
      check_baseline(figure, study.config);
    }
    if (only_solves) check_columns(figure, valid);
  }
}

Chart make_chart(const FigureSpec& figure, const Findings& findings) {
  const Settings& settings = figure.settings;
  const std::string& kind = settings.text("kind");
  const Table ratios = kind == "speedup" ? speed_ups(figure, findings, axis_columns(figure)[1]) : Table();
  FigureData data = select_data(figure, findings,
                                kind == "curves"    ? findings.traces
                                : kind == "speedup" ? ratios
                                                    : findings.results);
  const Words panels = panel_columns(data);
  data.panels = group_rows(data.rows, panels);
  if (std::ssize(data.panels) > kMostPanels) {
    throw InputError(
        fmt::format("{}: this figure would have {} panels, and at most {} fit; narrow it with `where`",
                    figure.origin, data.panels.size(), kMostPanels));
  }

  Chart chart{.title = settings.text("title"),
              .x = make_axis(figure, "x", data.x),
              .y = make_axis(figure, "y", data.y),
              .shared_ranges = settings.flag("shared-axes"),
              .columns = settings.get<Index>("columns").value_or(0)};
  if (kind == "heatmap" || kind == "plan" || kind == "transform")
    chart.colour = make_axis(figure, "z", data.z);
  if (kind == "speedup" && !settings.has("y-label")) chart.y.label = "speed-up in " + data.y;
  for (const Rows& rows : data.panels) chart.panels.push_back({describe_case(*rows.front(), panels)});
  for (const Settings& guide : figure.guides) {
    const double slope = guide.get<double>("slope").value_or(0);
    const std::string usual = guide.has("slope") ? "slope " + short_text(slope) : "";
    chart.guides.push_back(
        {slope, guide.get<double>("level"), guide.get<std::string>("label").value_or(usual)});
  }
  const auto draw = figure.is_picture() ? draw_pictures
                    : kind == "curves"  ? draw_curves
                    : kind == "heatmap" ? draw_heatmap
                    : kind == "winners" ? draw_winners
                                        : draw_points;
  draw(data, chart);
  note_epsilon_unit(data, panels, chart);
  return chart;
}

}  // namespace stot
