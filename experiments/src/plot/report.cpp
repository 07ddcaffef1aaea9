#include "plot/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plot/figures.h"

namespace stot {
namespace {

constexpr const char* kReportHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white; max-width: 68rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
p, figcaption { max-width: 48rem; }
figure { margin: 2rem 0; }
img { max-width: 100%; height: auto; }
figcaption, .note { color: #555; font-size: 0.9rem; }
.problems { border-left: 4px solid #d55e00; background: #fdf3ec; padding: 0.5rem 2rem; }
.scroll { overflow: auto; max-height: 40rem; }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.6rem; text-align: right; border-bottom: 1px solid #ddd; }
td { white-space: nowrap; }
th { position: sticky; top: 0; background: #f2f2f2; }
td.text { text-align: left; }
pre { background: #f6f6f6; padding: 1rem; overflow: auto; font-size: 0.85rem; }
</style>
)";

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

/// As an image, an SVG can neither run a script nor clash with another's ids.
std::string svg_address(std::string_view svg) {
  std::string address = "data:image/svg+xml,";
  for (const char letter : svg) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        byte >= ' ' && byte < 127 && std::string_view("%#\"<>&").find(letter) == std::string_view::npos;
    address += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return address;
}

std::string html_paragraphs(std::string_view text) {
  std::string html;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find("\n\n"), text.size());
    html += fmt::format("<p>{}</p>\n", html_text(text.substr(0, end)));
    text.remove_prefix(std::min(end + 2, text.size()));
  }
  return html;
}

std::string html_table(const Table& table, int digits) {
  const Words columns = column_names(table);
  std::string html = "<div class=\"scroll\"><table>\n<tr>";
  for (const std::string& column : columns) html += fmt::format("<th>{}</th>", html_text(column));
  for (const Row& row : table) {
    html += "</tr>\n<tr>";
    for (const std::string& column : columns) {
      const bool is_text = std::holds_alternative<std::string>(row.at(column));
      html +=
          fmt::format("<td{}>{}</td>", is_text ? " class=\"text\"" : "",
                      std::isinf(row.number(column)) ? "–" : html_text(short_text(row.at(column), digits)));
    }
  }
  return html + "</tr>\n</table></div>\n";
}

Row case_heading(const Row& first, const Words& columns) {
  Row row;
  for (const std::string& column : columns) row.set(column_title(column), first.at(column));
  return row;
}

Table tolerance_table(const Findings& findings) {
  const Words cases = findings.study.case_columns();
  const bool has_passes = !numbers_of(all_rows(findings.milestones), "passes").empty();
  Table table;
  for (const Rows& rows : group_rows(all_rows(findings.milestones), cases)) {
    Row& row = table.emplace_back(case_heading(*rows.front(), cases));
    for (const std::string work : {has_passes ? "passes" : "samples", "seconds"}) {
      for (const Rows& repeats : group_rows(rows, {"tolerance"})) {
        row.set(fmt::format("{} to {}", work, short_text(repeats.front()->at("tolerance"))),
                quantile(numbers_of(repeats, work), 0.5));
      }
    }
  }
  return table;
}

/// Per case, the median of each figure, and how its repeats ended.
Table result_table(const Table& results, const Words& cases) {
  static const Words left_out = {"run", "repeat", "seed", "converged", "status", "stop_reason"};
  const Words columns = column_names(results);
  Table table;
  for (const Rows& repeats : group_rows(all_rows(results), cases)) {
    Row& row = table.emplace_back(case_heading(*repeats.front(), cases));
    Words endings;
    for (const Rows& alike : group_rows(repeats, {"status", "stop_reason"})) {
      const std::string reason = alike.front()->text("stop_reason");
      endings.push_back((repeats.size() > 1 ? fmt::format("{} × ", alike.size()) : "") +
                        (reason.empty() ? alike.front()->text("status") : reason));
    }
    row.set("ended", fmt::format("{}", fmt::join(endings, ", ")));
    for (const std::string& column : columns) {
      const std::vector<double> numbers = numbers_of(repeats, column);
      if (numbers.empty() || std::ranges::find(left_out, column) != left_out.end()) continue;
      row.set(column_title(column), quantile(numbers, 0.5));
    }
  }
  return table;
}

std::string html_figure(const DrawnFigure& figure) {
  // A drawing's own size is in its view box.
  const std::size_t box = figure.svg.find("viewBox=\"0 0 ");
  const int width = box == std::string::npos ? 640 : std::stoi(figure.svg.substr(box + 13, 8));
  return fmt::format(
      "<figure><img width=\"{}\" alt=\"{}\" src=\"{}\">\n<figcaption>{} "
      "(figures/{}.svg)</figcaption></figure>\n",
      width * 5 / 4, html_text(figure.title.empty() ? figure.name : figure.title), svg_address(figure.svg),
      html_text(figure.caption), figure.name);
}

}  // namespace

std::string report_page(const Findings& findings, const std::vector<DrawnFigure>& figures,
                        const Words& problems) {
  const Settings& experiment = findings.study.config.experiment;
  std::string html =
      fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n", kReportHead, html_text(experiment.text("title")));
  html += html_paragraphs(experiment.get<std::string>("description").value_or(""));
  if (!problems.empty()) {
    html += "<ul class=\"problems\">\n";
    for (const std::string& problem : problems) html += fmt::format("<li>{}</li>\n", html_text(problem));
    html += "</ul>\n";
  }
  for (const DrawnFigure& figure : figures) html += html_figure(figure);
  if (!findings.milestones.empty()) {
    html += fmt::format(
        "<h2>Work to each tolerance</h2>\n<p class=\"note\">Until the first trace point at which the {} is "
        "no larger, as the median over repeats. A dash: not within the run.</p>\n{}",
        html_text(column_title(column_name(experiment.text("tolerance-of")))),
        html_table(tolerance_table(findings), 3));
  }
  html += "<h2>Results</h2>\n<p class=\"note\">Medians over repeats. results.csv has every run.</p>\n";
  html += html_table(result_table(findings.results, findings.study.case_columns()), 5);
  if (!findings.references.empty())
    html += "<h2>References</h2>\n" + html_table(result_table(findings.references, {"run"}), 8);
  if (exists(findings.folder.machine()))
    html += "<h2>Machine</h2>\n" + html_table(read_table(findings.folder.machine()), 3);
  return html +
         fmt::format(
             "<h2>Config</h2>\n<details><summary>resolved.toml</summary><pre>{}</pre></details>\n</html>\n",
             html_text(findings.study.config.resolved));
}

}  // namespace stot
