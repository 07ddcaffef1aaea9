#include <algorithm>
#include <limits>

#include "stot/io/hdf5_writer.h"
#include "stot/io/result_file.h"
#include "write/result_format.h"

namespace stot {
namespace {

void write_attributes(Hdf5Writer& file, const Problem& problem, const Result& result) {
  file.set_attribute("format_version", result_format::kVersion);
  file.set_attribute("stot_version", std::string(version()));
  for (const auto& [name, figure] : result_format::kFigures) {
    file.set_attribute(name, (result.*figure).value_or(std::numeric_limits<double>::quiet_NaN()));
  }
  file.set_attribute("converged", result.converged());
  file.set_attribute("stop_reason", std::string(to_string(result.stop_reason)));
  file.set_attribute("method", result.method);
  file.set_attribute("epsilon", result.epsilon);
  file.set_attribute("passes", result.passes);
  file.set_attribute("samples", result.samples);
  file.set_attribute("seconds", result.seconds);

  file.set_attribute("cost", problem.cost.name());
  file.set_attribute("cost_kind", std::string(result_format::kCostKinds.at(size_t(problem.cost.kind()))));
  file.set_attribute("source_penalty", problem.unbalanced.source);
  file.set_attribute("target_penalty", problem.unbalanced.target);
  file.set_attribute("source_name", problem.source ? problem.source->info().name : std::string());
  file.set_attribute("target_name", problem.target->info().name);
}

void write_trace(Hdf5Writer& file, const std::vector<TracePoint>& trace) {
  for (const auto& [name, column] : kTraceColumns) {
    Vector values(trace.size());
    for (Index i = 0; i < values.size(); ++i) values[i] = trace[i].*column;
    file.write(std::string("trace/") + name, values);
  }
}

void write_cloud(Hdf5Writer& file, const std::string& group, const Source& source, const Runtime& runtime) {
  file.write(group, source, {.element = source.info().fits_float32 ? Element::float32 : Element::float64},
             runtime);
}

}  // namespace

bool keeps_source(const Problem& problem, const Result& result) {
  if (!problem.source || !problem.source->info().rows || problem.source->info().sequential) return false;
  if (problem.cost.kind() == Cost::Kind::matrix) return false;
  const auto values = [](const SourcePtr& source) { return *source->info().rows * source->info().dimension; };
  return result.plan.mass.size() > 0 ||
         values(problem.source) <= std::max(kMostSavedSourceValues, values(problem.target));
}

void write_result(const std::filesystem::path& path, const Problem& problem, const Result& result,
                  const Runtime& runtime, const std::vector<std::string>& columns) {
  Runtime to_the_end = runtime;
  to_the_end.cancel = nullptr;
  Hdf5Writer file(path);
  write_attributes(file, problem, result);
  if (!columns.empty()) file.write("columns", columns);
  file.write("potential", result.potential);
  if (result.source_potential.size() > 0) file.write("source_potential", result.source_potential);
  if (result.plan.mass.size() > 0) {
    file.write("plan/row", result.plan.row);
    file.write("plan/col", result.plan.col);
    file.write("plan/mass", result.plan.mass);
  }
  write_trace(file, result.trace);
  write_cloud(file, "target", *problem.target, to_the_end);
  if (keeps_source(problem, result)) write_cloud(file, "source", *problem.source, to_the_end);
  file.commit();
}

}  // namespace stot
