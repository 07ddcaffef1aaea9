#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "commands/commands.h"
#include "stot/core/error.h"
#include "stot/core/survey.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "stot/experiments/use_options.h"
#include "stot/io/hdf5_writer.h"

namespace stot {
namespace {

constexpr const char* kAdaptDescription =
    R"(Moves a labelled SOURCE onto an unlabelled TARGET, and gives each target row the class of its nearest
moved source row. The target's labels, if given, only score the result: `accuracy`, and
`baseline_accuracy` for the source as it was, both in percent.

The output file holds the moved source in /points with its /labels, and the target's /predictions.

Examples:
  stot adapt a.h5 b.h5 --source-labels a.h5:labels --output adapted.h5
  stot adapt a.h5 b.h5 --source-labels a.h5:labels --target-labels b.h5:labels --class-regularisation auto)";

/// Numbers the distinct labels in sorted order.
struct Classes {
  explicit Classes(const Words& labels) : names(labels), codes(labels.size()) {
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    for (Index i = 0; i < codes.size(); ++i) {
      codes[i] = std::lower_bound(names.begin(), names.end(), labels[i]) - names.begin();
    }
  }

  /// The labels of `chosen`: whole numbers if all the classes are, as the user's were, and otherwise text.
  std::variant<IndexVector, Words> labels_of(const IndexVector& chosen) const {
    IndexVector numbers(names.size());
    bool are_numbers = true;
    for (Index k = 0; k < numbers.size(); ++k) {
      numbers[k] = 0;
      std::from_chars(names[k].data(), names[k].data() + names[k].size(), numbers[k]);
      are_numbers = are_numbers && std::to_string(numbers[k]) == names[k];
    }
    if (are_numbers) return IndexVector(numbers(chosen));
    Words words;
    for (const Index code : chosen) words.push_back(names[code]);
    return words;
  }

  double percent_right(const IndexVector& predicted, const Words& truth) const {
    Index right = 0;
    for (Index i = 0; i < predicted.size(); ++i) right += names[predicted[i]] == truth[i] ? 1 : 0;
    return 100.0 * right / predicted.size();
  }

  Words names;
  IndexVector codes;
};

/// An input that is used several times, so it is kept in memory if there is room.
struct Domain {
  Domain(const Settings& settings, const std::string& role, const AdaptOptions& options,
         MemoryBudget& budget) {
    const Runtime& runtime = options.solver.runtime;
    const SourcePtr opened = open_input(settings, role, role + "-", runtime);
    labels = open_labels(settings, role, role + "-", runtime);
    if (settings.has(role + "-labels") && std::ssize(labels) != opened->info().rows) {
      throw InputError(fmt::format("{}-labels has {} labels, but {} has {} rows", role, labels.size(),
                                   opened->info().name, opened->info().rows.value_or(0)));
    }
    points = check_source(opened, options.cost, role, runtime, &budget).source;
  }

  SourcePtr points;
  Words labels;
};

void write_adaptation(const std::string& path, const Adaptation& adaptation, const Classes& classes,
                      const IndexVector& predicted) {
  Hdf5Writer writer(path);
  writer.write("points", adaptation.mapped_source);
  std::visit([&](const auto& labels) { writer.write("labels", labels); }, classes.labels_of(classes.codes));
  std::visit([&](const auto& labels) { writer.write("predictions", labels); }, classes.labels_of(predicted));
  writer.set_attribute("converged", adaptation.result.converged());
  writer.set_attribute("epsilon", adaptation.problem.epsilon);
  writer.commit();
}

Summary run_adapt(const Settings& settings, const Context& context) {
  const auto start = std::chrono::steady_clock::now();
  if (!settings.has("source-labels")) throw InputError("source-labels is required");
  if (!settings.has("output") && !settings.has("target-labels") && !context.wants_arrays) {
    throw InputError(
        "there would be nothing to show: give an output file, or target-labels to score against");
  }
  const AdaptOptions options = make_adapt_options(settings, context);
  const Runtime& runtime = options.solver.runtime;
  context.status("reading the inputs");
  MemoryBudget budget(runtime.memory);
  budget.require(budget.left() * 3 / 4, "the adaptation");
  const Domain source(settings, "source", options, budget);
  const Domain target(settings, "target", options, budget);
  const Classes classes(source.labels);
  Adaptation adaptation = adapt(source.points, classes.codes, target.points, options);
  context.status("classifying");
  const IndexVector predicted = classify(adaptation, *target.points, runtime);
  std::optional<double> accuracy;
  std::optional<double> baseline;
  if (!target.labels.empty()) {
    accuracy = classes.percent_right(predicted, target.labels);
    baseline = classes.percent_right(
        nearest_labels(source.points, classes.codes, *target.points, options.cost, runtime), target.labels);
  }
  if (settings.has("output")) write_adaptation(settings.text("output"), adaptation, classes, predicted);

  adaptation.result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  Summary summary = summarise(adaptation.result);
  summary.add("classes", Index(classes.names.size()))
      .add("class_regularisation", options.class_regularisation)
      .add_optional("accuracy", accuracy)
      .add_optional("baseline_accuracy", baseline);
  if (context.wants_arrays) {
    summary.add("points", std::move(adaptation.mapped_source));
    std::visit([&](const auto& labels) { summary.add("predictions", labels); }, classes.labels_of(predicted));
  }
  return summary;
}

}  // namespace

OptionTable adapt_options() {
  return pick_options(problem_options(), {"cost", "unbalanced"}) +
         grouped(
             "Problem",
             {{.name = "epsilon",
               .type = OptionType::real,
               .help = "Entropic regularisation in the cost's own units; auto is a tenth of the mean cost, "
                       "and 0 is exact transport",
               .fallback = "auto",
               .choices = {"auto"},
               .minimum = 0},
              {.name = "class-regularisation",
               .type = OptionType::real,
               .help =
                   fmt::format("Makes each target row draw from few classes: from 0 to below 1; auto is {}",
                               AdaptOptions::kUsualClassRegularisation),
               .fallback = 0.0,
               .choices = {"auto"},
               .minimum = 0}});
}

AdaptOptions make_adapt_options(const Settings& settings, const Context& context) {
  return {.cost = Cost::parse(settings.text("cost")),
          .epsilon = settings.get<double>("epsilon"),
          .unbalanced = make_penalties(settings),
          .class_regularisation =
              settings.get<double>("class-regularisation").value_or(AdaptOptions::kUsualClassRegularisation),
          .solver = make_options(settings, context)};
}

Command adapt_command() {
  const OptionTable output = {{.name = "output",
                               .type = OptionType::output,
                               .help = "Write the moved source and the predictions to this HDF5 file",
                               .group = "Files"}};
  return {.name = "adapt",
          .brief = "Carry labels over to another domain",
          .description = kAdaptDescription,
          .positionals = {data_argument("source", "The labelled points"),
                          data_argument("target", "The points to classify")},
          .options = adapt_options() + output + inner_solve_options() + runtime_options() +
                     selector_options("source-") + selector_options("target-"),
          .run = run_adapt};
}

}  // namespace stot
