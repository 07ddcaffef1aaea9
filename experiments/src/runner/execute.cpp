#include "runner/execute.h"

#include <chrono>

#include "runner/peak_memory.h"
#include "runner/pictures.h"

namespace stot {
namespace {

Row row_of_summary(const Summary& summary) {
  Row row;
  for (const auto& [key, item] : summary.items) {
    if (std::holds_alternative<std::monostate>(item)) row.set(key, {});
    if (const auto* flag = std::get_if<bool>(&item)) row.set(key, std::string(*flag ? "true" : "false"));
    if (const auto* whole = std::get_if<Index>(&item)) row.set(key, static_cast<double>(*whole));
    if (const auto* real = std::get_if<double>(&item)) row.set(key, *real);
    if (const auto* text = std::get_if<std::string>(&item)) row.set(key, *text);
  }
  return row;
}

Row result_of(const Summary& summary, const Settings& settings) {
  if (summary.status == Status::interrupted) throw Interrupted();
  if (summary.status == Status::failed) throw std::runtime_error(summary.warning);
  const bool has_budget =
      settings.has("max-passes") || settings.has("max-samples") || settings.has("max-seconds");
  Row row;
  row.set("status", std::string(summary.status == Status::done ? "done"
                                : has_budget                   ? "stopped"
                                                               : "unconverged"));
  return row.merge(row_of_summary(summary));
}

Outcome execute_solve(const Job& job, const Settings& settings, const Reference& reference,
                      const std::set<std::string>& pictures, Context context) {
  Tracer tracer(job.own);
  const bool traced = !pictures.contains("potential");
  if (traced) context.on_progress = [&](const Progress& progress) { tracer.observe(progress); };
  check_request(settings);
  const Solution solution = solve_from_settings(settings, context);
  Outcome outcome{.result = result_of(summarise(solution.result), settings)};
  outcome.result.set("peak_memory", peak_memory());
  const Runtime runtime = make_runtime(settings, context);
  if (!traced) {
    if (solution.result.potential.size() > 0) outcome.arrays["potential"] = solution.result.potential;
    return outcome;
  }
  context.status("measuring the trace");
  outcome.trace = tracer.measure(solution, reference, runtime);
  if (outcome.trace.back().has("potential_error")) {
    outcome.result.set("potential_error", outcome.trace.back().at("potential_error"));
  }
  if (pictures.contains("plan")) picture_plan(solution, runtime, outcome.arrays);
  if (pictures.contains("cells") || pictures.contains("transform"))
    picture_plane(solution, runtime, outcome.arrays);
  if (pictures.contains("scatter")) {
    picture_cloud("source", solution.problem.source, runtime, outcome.arrays);
    picture_cloud("target", solution.problem.target, runtime, outcome.arrays);
  }
  return outcome;
}

/// A list of summaries, such as a training's history, is the trace; a matrix is a cloud.
Outcome execute_command(const Job& job, const Settings& settings, const std::set<std::string>& pictures,
                        Context context) {
  context.wants_arrays = !job.own.flag("keep-outputs");
  const auto start = std::chrono::steady_clock::now();
  const Summary summary = run_command(*job.command, settings, context);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  Outcome outcome{.result = result_of(summary, settings)};
  if (!outcome.result.has("seconds")) outcome.result.set("seconds", elapsed.count());
  for (const auto& [key, item] : summary.items) {
    if (const auto* steps = std::get_if<std::vector<Summary>>(&item);
        steps != nullptr && outcome.trace.empty()) {
      for (const Summary& step : *steps) outcome.trace.push_back(row_of_summary(step));
    }
    if (const auto* points = std::get_if<Matrix>(&item); points != nullptr && pictures.contains("scatter")) {
      picture_cloud(key, make_source(*points), {}, outcome.arrays);
    }
  }
  return outcome;
}

}  // namespace

Outcome execute(const Job& job, const Settings& settings, const Reference& reference,
                const std::set<std::string>& pictures, const Context& context) {
  Outcome outcome;
  restart_peak_memory();
  with_threads(make_runtime(settings).threads, [&] {
    outcome = job.is_solve() ? execute_solve(job, settings, reference, pictures, context)
                             : execute_command(job, settings, pictures, context);
  });
  reference.add_gaps(outcome.result, headline_figure(outcome.result));
  if (outcome.trace.empty()) outcome.trace = {outcome.result};
  // A solve has taken its own, before its trace was measured.
  if (!job.is_solve()) outcome.result.set("peak_memory", peak_memory());
  return outcome;
}

double headline_figure(const Row& result) {
  return result.number(result.has("distance") ? "distance" : "value");
}

Words solve_result_columns() {
  Words columns = column_names({row_of_summary(summarise(Result()))});
  for (const std::string& column : Words(columns)) columns.push_back("result_" + column);
  columns.insert(columns.end(), {"status", "gap", "relative_gap", "potential_error", "peak_memory"});
  return columns;
}

}  // namespace stot
