#include "runner/datasets.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "stot/core/backend.h"
#include "stot/core/survey.h"
#include "stot/experiments/generators.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

/// Larger generated data is drawn anew in every pass.
constexpr double kMostHeldValues = 1 << 27;
constexpr Index kMedianRows = 1000;

Settings generator_settings(const DataSpec& data) {
  Settings settings(generator_options());
  for (const auto& [name, value] : data.settings.given()) {
    const std::string option = name == "generate" ? "kind" : name;
    if (settings.find(option) != nullptr) settings.set(option, value);
  }
  return settings;
}

bool needs_preparing(const DataSpec& data) {
  return data.settings.flag("lab") || data.settings.has("bin-width");
}

/// Holds a source in memory, so that making its rows is not timed, after `lab` and `bin-width`.
SourcePtr prepare_source(const SourcePtr& source, const DataSpec& data, const Runtime& runtime) {
  const SourceInfo& info = source->info();
  if (!info.rows && needs_preparing(data))
    throw InputError(fmt::format("{}: lab and bin-width need rows", data.option));
  if (!info.rows) return source;
  if (!needs_preparing(data) && static_cast<double>(*info.rows) * info.dimension > kMostHeldValues)
    return source;
  Measure cloud = load_measure(source, Cost(), data.option, runtime);
  if (data.settings.flag("lab")) convert_to_lab(cloud.points);
  if (data.settings.has("bin-width")) {
    cloud = histogram(cloud, data.settings.reals("bin-width"));
  } else if (!info.weighted) {
    cloud.weights = {};
  }
  return make_source(std::move(cloud.points), std::move(cloud.weights), info.name);
}

double median_cost(const Problem& problem, const Runtime& runtime) {
  const auto sample = [&](const SourcePtr& source) {
    Matrix points = typical_rows(source, kMedianRows, runtime);
    const Index rows = points.rows();
    return Measure{std::move(points), Vector::Constant(rows, 1.0 / static_cast<double>(rows))};
  };
  const Measure source = sample(problem.source);
  if (problem.cost.kind() == Cost::Kind::matrix) {
    return quantile({source.points.data(), source.points.data() + source.points.size()}, 0.5);
  }
  check_same_dimension(*problem.source, *problem.target);
  const Measure target = sample(problem.target);
  std::vector<double> costs(source.size() * target.size());
  make_backend(Device::cpu, target, problem.cost)->costs(source.batch(), costs.data());
  return quantile(std::move(costs), 0.5);
}

void make_epsilon_absolute(Settings& settings, const std::string& unit, const Context& context) {
  const double epsilon = settings.get<double>("epsilon").value_or(0);
  if (unit == "absolute" || epsilon == 0) return;
  const Problem problem = make_problem(settings, context);
  // The seed stays 0, so that all repeats and their reference solve the same problem.
  const Runtime runtime{.cancel = context.cancel};
  settings.set("epsilon",
               epsilon * (unit == "mean" ? mean_cost(problem, runtime) : median_cost(problem, runtime)));
}

}  // namespace

Value Datasets::make(const DataSpec& data, const Settings& settings, const Context& context) const {
  const Runtime runtime = make_runtime(settings, context);
  if (!data.generated)
    return prepare_source(open_input(settings, data.option, data.prefix, runtime), data, runtime);
  const SourcePtr source = make_generator(generator_settings(data));
  if (!data.settings.flag("stream")) return prepare_source(source, data, runtime);
  if (!source->info().rows) throw InputError(fmt::format("{}: stream needs rows", data.option));
  const std::string digest = text_digest(std::string(version()) + describe_settings(data.settings));
  const std::filesystem::path path = folder_.place("data", fmt::format("{}-{}.h5", data.option, digest));
  if (!exists(path)) {
    write_points(path, needs_preparing(data) ? *prepare_source(source, data, runtime) : *source, {}, runtime,
                 context);
  }
  return path.string();
}

Settings Datasets::supply(const Job& job, const Context& context) {
  Settings settings = job.settings;
  for (const DataSpec& data : job.data) {
    if (!data.generated && !needs_preparing(data)) continue;
    const std::string wanted =
        describe_settings(data.settings) + (data.generated ? "" : describe_settings(job.settings));
    auto& [held, value] = latest_[data.option];
    if (held != wanted) {
      held.clear();
      value = {};
      value = make(data, job.settings, context);
      held = wanted;
    }
    settings.set(data.option, value);
    // Prepared rows have been selected already.
    for (const OptionSpec& selector : data.generated ? OptionTable() : selector_options(data.prefix)) {
      if (settings.find(selector.name) != nullptr) settings.set(selector.name, {});
    }
    const std::string labels = data.prefix + "labels";
    if (data.generated && settings.find(labels) != nullptr && !settings.has(labels) && !job.is_solve()) {
      if (Words words = generator_labels(generator_settings(data)); !words.empty())
        settings.set(labels, std::move(words));
    }
  }
  make_epsilon_absolute(settings, job.own.text("epsilon-unit"), context);
  return settings;
}

std::string stamp_inputs(const Job& job) {
  std::string stamp;
  for (const std::filesystem::path& path : files_read(job.settings)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) continue;
    stamp += fmt::format("{} {} {}.{} {}.{}\n", path.string(), status.st_size, status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return stamp;
}

}  // namespace stot
