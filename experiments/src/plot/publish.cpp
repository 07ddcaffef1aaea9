#include <fmt/format.h>

#include <algorithm>

#include "plot/figures.h"
#include "plot/gnuplot.h"
#include "plot/report.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

constexpr std::size_t kMostProblemsPrinted = 8;

/// What went wrong, and the exit status that it calls for.
struct Verdict {
  Words problems;
  Status status = Status::done;

  void add(Status severity, std::string problem) {
    problems.push_back(std::move(problem));
    if (status != Status::failed) status = severity;
  }
};

void judge_runs(const Findings& findings, Verdict& verdict) {
  for (const Run& run : findings.study.runs) {
    if (!run.is_reference) continue;
    const auto row =
        std::ranges::find(findings.references, run.name, [](const Row& saved) { return saved.text("run"); });
    // tol = 0 asks for a reference that uses up its budget.
    if (row != findings.references.end() && row->text("status") == "stopped" &&
        make_job(run, findings.study.config).settings.get<double>("tol") != 0.0) {
      verdict.add(Status::unconverged, fmt::format("{} spent its budget before it converged", run.name));
    }
  }
  for (const Table* table : {&findings.references, &findings.results}) {
    for (const Row& row : *table) {
      const std::string status = row.text("status");
      if (status == "failed")
        verdict.add(Status::failed, fmt::format("{} failed: {}", row.text("run"), row.text("error")));
      if (status == "unconverged")
        verdict.add(Status::unconverged, fmt::format("{} did not converge", row.text("run")));
    }
  }
  if (findings.missing > 0) {
    verdict.add(Status::unconverged, fmt::format("{} of {} runs are still to do; `stot run` carries them out",
                                                 findings.missing, findings.study.runs.size()));
  }
}

std::string figure_name(const FigureSpec& figure, const Chart& chart, Words& taken) {
  const std::string& kind = figure.settings.text("kind");
  const std::string usual = !chart.title.empty()  ? chart.title
                            : figure.is_picture() ? kind
                                                  : chart.y.label + " " + chart.x.label;
  const std::string stem = file_name_for(figure.settings.get<std::string>("name").value_or(usual));
  std::string name = stem;
  for (int copy = 2; std::ranges::find(taken, name) != taken.end(); ++copy)
    name = fmt::format("{}-{}", stem, copy);
  return taken.emplace_back(name);
}

std::vector<DrawnFigure> draw_figures(const Findings& findings, const Context& context, Verdict& verdict) {
  std::vector<DrawnFigure> drawn;
  Words names;
  for (const FigureSpec& figure : figures_of(findings)) {
    Runtime{.cancel = context.cancel}.check_cancelled();
    try {
      const Chart chart = make_chart(figure, findings);
      const std::string name = figure_name(figure, chart, names);
      context.status("drawing " + name);
      const std::filesystem::path svg = findings.folder.place("figures", name + ".svg");
      render_chart(chart, svg.parent_path(), name);
      drawn.push_back({name, chart.title, figure.settings.text("caption"), read_text_file(svg)});
    } catch (const Interrupted&) {
      throw;
    } catch (const GnuplotMissing& error) {
      verdict.add(Status::failed, fmt::format("{}. The traces are written; `stot plot {}` then draws them",
                                              error.what(), findings.folder.root().string()));
      break;
    } catch (const std::exception& error) {
      verdict.add(Status::failed, error.what());
    }
  }
  return drawn;
}

}  // namespace

Summary publish(const Study& study, const ExperimentFolder& folder, const Context& context) {
  context.status("reading the traces");
  const Findings findings = gather_findings(study, folder);
  write_findings(findings);
  Verdict verdict;
  judge_runs(findings, verdict);
  const std::vector<DrawnFigure> figures = draw_figures(findings, context, verdict);
  write_file(folder.report(), report_page(findings, figures, verdict.problems));

  const auto count = [&](const char* status) {
    return Index{
        std::ranges::count(findings.results, status, [](const Row& row) { return row.text("status"); })};
  };
  Words files;
  for (const DrawnFigure& figure : figures)
    files.push_back(folder.place("figures", figure.name + ".svg").string());
  Summary summary{.status = verdict.status};
  summary.add("output", folder.root().string()).add("report", folder.report().string()).add("figures", files);
  summary.add("runs", Index{std::ssize(findings.results)});
  Words tally;
  for (const auto& [status, wording] : {std::pair{"done", "done"},
                                        {"stopped", "stopped unconverged under a budget"},
                                        {"unconverged", "unconverged"},
                                        {"failed", "failed"}}) {
    summary.add(status, count(status));
    if (count(status) > 0) tally.push_back(fmt::format("{} {}", count(status), wording));
  }
  summary.text =
      fmt::format("runs: {}\nfigures: {}\nreport: {}", fmt::join(tally.empty() ? Words{"none"} : tally, ", "),
                  figures.size(), folder.report().string());
  Words& problems = verdict.problems;
  if (problems.size() > kMostProblemsPrinted) {
    problems.erase(problems.begin() + kMostProblemsPrinted / 2, problems.end() - kMostProblemsPrinted / 2);
    problems.emplace_back("the report lists more");
  }
  summary.warning = fmt::format("{}", fmt::join(problems, "\n"));
  return summary;
}

}  // namespace stot
