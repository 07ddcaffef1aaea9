#include "plot/findings.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace stot {
namespace {

void add_milestones(const Run& run, const Table& trace, const Settings& experiment, Table& milestones) {
  const std::string column = column_name(experiment.text("tolerance-of"));
  if (numbers_of(all_rows(trace), column).empty()) return;
  for (const double tolerance : experiment.reals("tolerances")) {
    const auto first =
        std::ranges::find_if(trace, [&](const Row& row) { return row.number(column) <= tolerance; });
    Row& row = milestones.emplace_back(run.coordinates).set("tolerance", tolerance);
    for (const std::string& work : kWorkColumns) {
      const bool counted = !std::isnan(trace.back().number(work));
      row.set(work, first != trace.end() ? first->at(work)
                    : counted            ? Cell(std::numeric_limits<double>::infinity())
                                         : Cell());
    }
  }
}

}  // namespace

bool any_unconverged(const Rows& results) {
  return std::ranges::any_of(results, [](const Row* row) {
    return row->text("status") == "stopped" || row->text("status") == "unconverged";
  });
}

Findings gather_findings(const Study& study, const ExperimentFolder& folder) {
  Findings findings{study, folder};
  for (const Run& run : study.runs) {
    std::optional<Row> result = folder.result(run, make_job(run, study.config));
    if (!result) {
      ++findings.missing;
      continue;
    }
    (run.is_reference ? findings.references : findings.results).push_back(std::move(*result));
    if (run.is_reference) continue;
    const Table trace = folder.trace(run);
    add_milestones(run, trace, study.config.experiment, findings.milestones);
    findings.traces.insert(findings.traces.end(), trace.begin(), trace.end());
  }
  return findings;
}

void write_findings(const Findings& findings) {
  const auto write = [&](const char* name, const Table& table) {
    const std::filesystem::path path = findings.folder.root() / name;
    if (table.empty()) {
      remove(path);
    } else {
      write_table(path, table);
    }
  };
  write("results.csv", findings.results);
  write("traces.csv", findings.traces);
  write("tolerances.csv", findings.milestones);
}

}  // namespace stot
