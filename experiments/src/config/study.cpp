#include "config/study.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

constexpr double kMostRuns = 100000;
constexpr std::size_t kLongestRunName = 150;
constexpr double kReferenceTolerance = 1e-6;
constexpr std::string_view kReferencePrefix = "reference.";

void add_case(Run& run, const SweepAxis& axis, const SweepCase& chosen) {
  run.entries.insert(run.entries.end(), chosen.entries.begin(), chosen.entries.end());
  if (std::holds_alternative<std::monostate>(chosen.label)) return;
  run.coordinates.set(axis.column, chosen.label);
  run.name += file_name_for(cell_text(chosen.label)) + "_";
}

/// The numbers that a sweep's table sets are columns too, so that they can be plotted.
void add_numbers(Run& run, const SweepCase& chosen) {
  for (const Entry& entry : chosen.entries) {
    const std::string column = column_name(entry.key);
    if (run.coordinates.has(column)) continue;
    if (const auto* whole = std::get_if<Index>(&entry.value))
      run.coordinates.set(column, static_cast<double>(*whole));
    if (const auto* real = std::get_if<double>(&entry.value)) run.coordinates.set(column, *real);
  }
}

void check_run_count(double count) {
  if (count > kMostRuns) throw InputError(fmt::format("the config asks for more than {} runs", kMostRuns));
}

std::vector<Run> sweep_cases(const Config& config) {
  std::vector<Run> cases = {{.entries = config.base}};
  for (const SweepAxis& axis : config.sweep) {
    check_run_count(static_cast<double>(cases.size() * axis.cases.size()));
    std::vector<Run> crossed;
    for (const Run& earlier : cases) {
      for (const SweepCase& chosen : axis.cases) {
        add_case(crossed.emplace_back(earlier), axis, chosen);
        add_numbers(crossed.back(), chosen);
      }
    }
    cases = std::move(crossed);
  }
  return cases;
}

bool is_endless(const Job& job) {
  return job.settings.get<std::string>("source").value_or("").starts_with('@') ||
         std::ranges::any_of(
             job.data, [](const DataSpec& data) { return data.generated && !data.settings.has("rows"); });
}

/// The case as its [reference] table changes it, without the options that steer the compared methods.
std::optional<Run> reference_for(const Run& problem, const Config& config) {
  Run reference{.name = "reference_" + problem.name, .is_reference = true};
  const Settings steering(method_options());
  Entries changes;
  for (const Entry& entry : problem.entries) {
    if (!entry.key.starts_with(kReferencePrefix)) {
      if (steering.find(entry.key) == nullptr) reference.entries.push_back(entry);
    } else if (entry.key != "reference.value") {
      changes.push_back({entry.key.substr(kReferencePrefix.size()), entry.value, entry.origin});
    }
  }
  if (changes.empty()) return {};
  reference.entries.insert(reference.entries.end(), changes.begin(), changes.end());
  const Job job = make_job(reference, config);
  if (job.is_solve() && !is_endless(job) && !job.settings.given().contains("tol")) {
    reference.entries.push_back({"tol", kReferenceTolerance});
  }
  return reference;
}

class StudyBuilder {
 public:
  explicit StudyBuilder(Study& study) : study_(study), config_(study.config) {}

  /// Repeats of one case follow each other, and the methods of one repeat, which then share their data.
  void add_runs(const Run& problem) {
    std::vector<std::pair<Run, Index>> methods;
    Index most_repeats = 0;
    for (const SweepCase& method : config_.methods.cases) {
      Run run = problem;
      add_case(run, config_.methods, method);
      check_method(method);
      const auto skips = [&](const Filter& filter) { return filter.matches(run.coordinates); };
      if (std::ranges::any_of(config_.skipped, skips)) continue;
      methods.emplace_back(run, make_job(run, config_).own.integer("repeats"));
      most_repeats = std::max(most_repeats, methods.back().second);
    }
    check_run_count(static_cast<double>(study_.runs.size()) + static_cast<double>(most_repeats));
    const std::optional<Run> reference = reference_for(problem, config_);
    for (Index repeat = 0; repeat < most_repeats; ++repeat) {
      const auto place = reference ? std::optional(add_reference(*reference, repeat)) : std::nullopt;
      for (auto [run, repeats] : methods) {
        run.repeat = repeat;
        run.reference = place;
        if (repeat < repeats) add(std::move(run));
      }
    }
  }

 private:
  static void check_method(const SweepCase& method) {
    for (const Entry& entry : method.entries) {
      if (!entry.key.starts_with(kReferencePrefix)) continue;
      throw InputError(fmt::format("{}: methods share their reference; move '{}' to the top or into a sweep",
                                   entry.origin, entry.key));
    }
  }

  std::size_t add_reference(Run reference, Index repeat) {
    if (std::ranges::any_of(make_job(reference, config_).data, &DataSpec::varies_with_repeat))
      reference.repeat = repeat;
    const auto [known, is_new] =
        references_.try_emplace(make_job(reference, config_).describe(), study_.runs.size());
    if (is_new) add(std::move(reference));
    return known->second;
  }

  void add(Run run) {
    check_run_count(static_cast<double>(study_.runs.size() + 1));
    const std::string stem = fmt::format("{}r{}", run.name.substr(0, kLongestRunName), run.repeat + 1);
    const Index uses = ++name_uses_[stem];
    run.name = uses == 1 ? stem : fmt::format("{}~{}", stem, uses);
    Row coordinates;
    coordinates.set("run", run.name)
        .merge(run.coordinates)
        .set("repeat", static_cast<double>(run.repeat + 1));
    if (!coordinates.has("seed")) coordinates.set("seed", static_cast<double>(make_job(run, config_).seed));
    run.coordinates = std::move(coordinates);
    study_.runs.push_back(std::move(run));
  }

  Study& study_;
  const Config& config_;
  std::map<std::string, std::size_t> references_;
  std::map<std::string, Index> name_uses_;
};

void check_filter(const Filter& filter, const Words& columns) {
  for (const Entry& condition : filter.conditions) {
    if (std::ranges::find(columns, column_name(condition.key)) == columns.end())
      refuse_key(condition, columns);
  }
}

}  // namespace

Words Study::case_columns() const {
  Words columns;
  for (const SweepAxis& axis : config.sweep) columns.push_back(axis.column);
  if (!config.methods.cases.front().entries.empty() || config.methods.cases.size() > 1)
    columns.emplace_back("label");
  return columns;
}

Study make_study(Config config) {
  Study study{.config = std::move(config)};
  StudyBuilder builder(study);
  Row columns;
  columns.set("label", {});
  for (const Run& problem : sweep_cases(study.config)) {
    columns.merge(problem.coordinates);
    builder.add_runs(problem);
  }
  for (const Filter& filter : study.config.skipped) check_filter(filter, column_names({columns}));
  for (const FigureSpec& figure : study.config.figures) {
    // A picture's runs are chosen before they have a status.
    check_filter(figure.where,
                 column_names({figure.is_picture() ? columns : Row(columns).set("status", {})}));
  }
  if (study.runs.empty()) throw InputError("the config skips all of its runs");
  return study;
}

}  // namespace stot
