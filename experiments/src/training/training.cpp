#include "training/training.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "stot/experiments/progress.h"
#include "stot/experiments/solve_options.h"
#include "stot/experiments/use_options.h"

namespace stot {

OptionTable training_options() {
  using enum OptionType;
  const OptionTable training = {
      {.name = "steps", .type = integer, .help = "Steps of Adam", .fallback = Index{500}, .minimum = 1},
      {.name = "minibatch",
       .type = integer,
       .help = "Rows of each cloud per step",
       .fallback = Index{128},
       .minimum = 2,
       .maximum = 1e6},
      {.name = "rate",
       .type = real,
       .help = "The first learning rate, which falls to zero",
       .fallback = 0.01,
       .minimum = 0},
      {.name = "width",
       .type = integer,
       .help = "Units per hidden layer",
       .fallback = Index{32},
       .minimum = 1,
       .maximum = 1e4}};
  OptionTable loss = distance_options();
  for (OptionSpec& option : loss) {
    // A step needs no standard error, and no more noisy points than its minibatch has.
    if (option.name == "smooth-samples" || option.name == "smooth-draws") option.fallback = Index{1};
  }
  return grouped("Training", training) + grouped("Loss", loss) + runtime_options();
}

Training::Training(const Settings& settings, const Context& context)
    : settings_(settings),
      context_(context),
      loss_(make_distance_options(settings, context)),
      random_(stream_key(loss_.solver.runtime.seed, "training")),
      minibatch_(settings.integer("minibatch")) {
  loss_.gradients = true;
  loss_.solver.on_progress = nullptr;
}

std::vector<Index> Training::draw(const Measure& cloud, Index count) {
  std::vector<double> cumulated(cloud.size());
  std::partial_sum(cloud.weights.begin(), cloud.weights.end(), cumulated.begin());
  std::vector<Index> rows(count);
  for (Index& row : rows) {
    row = std::upper_bound(cumulated.begin(), cumulated.end() - 1, random_.uniform() * cumulated.back()) -
          cumulated.begin();
  }
  return rows;
}

Distance Training::loss(Matrix first, Matrix second) {
  loss_.solver.runtime.seed = mix_key(loss_.solver.runtime.seed, 0);
  return distance(make_source(std::move(first)), make_source(std::move(second)), loss_);
}

std::vector<Summary> Training::train(const std::function<void(double)>& step,
                                     const std::function<void(Summary&)>& observe) {
  constexpr Index kObservations = 25;
  const Index steps = settings_.integer("steps");
  const WorkProgress progress("training", static_cast<double>(steps));
  std::vector<Summary> history;
  std::chrono::duration<double> trained{};
  for (Index done = 0;; ++done) {
    if (done % divide_up(steps, kObservations) == 0 || done == steps) {
      observe(history.emplace_back().add("step", done).add("seconds", trained.count()));
    }
    if (done == steps) return history;
    loss_.solver.runtime.check_cancelled();
    context_.status(progress.describe(static_cast<double>(done)));
    const auto start = std::chrono::steady_clock::now();
    step(settings_.real("rate") * (1 - static_cast<double>(done) / static_cast<double>(steps)));
    trained += std::chrono::steady_clock::now() - start;
  }
}

Matrix rows_at(const Matrix& points, const std::vector<Index>& rows) {
  Matrix chosen(rows.size(), points.cols());
  for (Index i = 0; i < chosen.rows(); ++i) chosen.row(i) = points.row(rows[i]);
  return chosen;
}

Standardiser::Standardiser(const Measure& cloud) : mean(cloud.weights.transpose().lazyProduct(cloud.points)) {
  const double variance = cloud.weights.dot(apply(cloud.points).rowwise().squaredNorm());
  if (variance > 0) spread = std::sqrt(variance / static_cast<double>(cloud.dimension()));
}

}  // namespace stot
