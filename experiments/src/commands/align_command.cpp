#include <fmt/format.h>

#include <map>

#include "commands/commands.h"
#include "stot/core/error.h"
#include "stot/core/survey.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "training/training.h"

namespace stot {
namespace {

constexpr const char* kAlignDescription =
    R"(Trains a small feature map and a classifier on the labelled SOURCE, while a distance between the two
domains' features pulls them together. The target's labels only score. This shows how the losses
behave, with and without --smooth; `stot adapt` is the way to adapt without training.

Example:
  stot align a.h5 b.h5 --source-labels labels --target-labels labels --kind sliced --smooth 0.3)";

/// A cloud with the number of each row's class.
struct LabelledDomain {
  Measure cloud;
  std::vector<Index> classes;
};

LabelledDomain open_domain(const Settings& settings, const std::string& name, const Runtime& runtime,
                           std::map<std::string, Index>& numbers) {
  LabelledDomain domain{load_measure(open_input(settings, name, name + "-", runtime), Cost(), name, runtime)};
  for (const std::string& label : open_labels(settings, name, name + "-", runtime)) {
    domain.classes.push_back(numbers.try_emplace(label, std::ssize(numbers)).first->second);
  }
  if (std::ssize(domain.classes) != domain.cloud.size()) {
    throw InputError(fmt::format("{0}-labels must give a class to each of the {0}'s {1} rows, and gives {2}",
                                 name, domain.cloud.size(), domain.classes.size()));
  }
  return domain;
}

/// The gradient of the mean cross-entropy at the scores.
Matrix cross_entropy_gradient(Matrix scores, const std::vector<Index>& rows,
                              const std::vector<Index>& classes) {
  for (Index i = 0; i < scores.rows(); ++i) {
    auto row = scores.row(i).array();
    row = (row - row.maxCoeff()).exp();
    row /= row.sum();
    row[classes[rows[i]]] -= 1;
  }
  return scores / static_cast<double>(scores.rows());
}

double percent_right(const Matrix& scores, const LabelledDomain& domain) {
  double right = 0;
  for (Index i = 0; i < scores.rows(); ++i) {
    Index best = 0;
    scores.row(i).maxCoeff(&best);
    right += best == domain.classes[i] ? domain.cloud.weights[i] : 0;
  }
  return 100 * right;
}

Summary run_align(const Settings& settings, const Context& context) {
  const Runtime runtime = make_runtime(settings, context);
  std::map<std::string, Index> numbers;
  LabelledDomain source = open_domain(settings, "source", runtime, numbers);
  const Index class_count = std::ssize(numbers);
  LabelledDomain target = open_domain(settings, "target", runtime, numbers);
  check_same_dimension(*make_source(source.cloud.points.topRows(1), {}, "the source"),
                       *make_source(target.cloud.points.topRows(1), {}, "the target"));
  const Standardiser units(source.cloud);
  for (Matrix* points : {&source.cloud.points, &target.cloud.points}) *points = units.apply(*points);

  Training training(settings, context);
  // Bounded features can neither outgrow the smoothing nor be told apart by their scale.
  Network features({source.cloud.dimension(), settings.integer("width"), settings.integer("features")}, true,
                   training.random());
  Network classifier({settings.integer("features"), class_count}, false, training.random());
  const Index size = training.minibatch();
  const double pull = settings.real("pull");
  const auto accuracy = [&](const LabelledDomain& domain) {
    return percent_right(classifier.forward(features.forward(domain.cloud.points)), domain);
  };

  std::vector<Summary> history = training.train(
      [&](double rate) {
        const std::vector<Index> rows = training.draw(source.cloud, size);
        Matrix both(2 * size, source.cloud.dimension());
        both << rows_at(source.cloud.points, rows),
            rows_at(target.cloud.points, training.draw(target.cloud, size));
        const Matrix& mapped = features.forward(both);
        Matrix gradient = Matrix::Zero(mapped.rows(), mapped.cols());
        if (pull > 0) {
          const Gradients apart = training.loss(mapped.topRows(size), mapped.bottomRows(size)).gradients;
          gradient << pull * apart.source.points, pull * apart.target.points;
        }
        gradient.topRows(size) += classifier.backward(
            cross_entropy_gradient(classifier.forward(mapped.topRows(size)), rows, source.classes));
        features.backward(std::move(gradient));
        features.step(rate);
        classifier.step(rate);
      },
      [&](Summary& step) { step.add("accuracy", accuracy(target)); });

  Summary summary{.text = fmt::format("accuracy: {:.2f}% on the target, {:.2f}% on the source",
                                      accuracy(target), accuracy(source))};
  summary.add("accuracy", accuracy(target)).add("source_accuracy", accuracy(source));
  return std::move(summary.add("history", std::move(history)));
}

}  // namespace

Command align_command() {
  const OptionTable model = {{.name = "features",
                              .type = OptionType::integer,
                              .help = "The dimension of the feature space",
                              .fallback = Index{16},
                              .minimum = 1,
                              .maximum = 1e4},
                             {.name = "pull",
                              .type = OptionType::real,
                              .help = "The distance's weight beside the cross-entropy; 0 is no adaptation",
                              .fallback = 1.0,
                              .minimum = 0}};
  return {.name = "align",
          .brief = "Train a small classifier whose features match across two domains",
          .description = kAlignDescription,
          .positionals = {data_argument("source", "The labelled domain"),
                          data_argument("target", "The domain to classify")},
          .options = grouped("Training", model) + training_options() + selector_options("source-") +
                     selector_options("target-"),
          .run = run_align};
}

}  // namespace stot
