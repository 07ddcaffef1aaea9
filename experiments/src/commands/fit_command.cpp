#include <fmt/format.h>

#include "commands/commands.h"
#include "stot/core/survey.h"
#include "stot/experiments/generators.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/solve_options.h"
#include "training/training.h"

namespace stot {
namespace {

constexpr const char* kFitDescription =
    R"(Trains a small network to turn Gaussian noise into samples like TARGET's, with a distance between
minibatches as the loss. `distance` is the exact W_2 between --check-rows samples and as many rows of
TARGET; `floor` is the same between two draws from TARGET. This shows how the losses behave. For a
model of your own, use the gradients from C++ or Python.

Examples:
  stot fit data.h5 --output samples.h5
  stot fit data.h5 --kind sliced --projections 50 --steps 2000)";

constexpr Index kNoiseDimension = 8;

Matrix generator_noise(Index rows, Random& random) {
  Matrix noise(rows, kNoiseDimension);
  random.fill_normal({noise.data(), static_cast<std::size_t>(noise.size())});
  return noise;
}

Summary run_fit(const Settings& settings, const Context& context) {
  const Runtime runtime = make_runtime(settings, context);
  const Measure target = load_measure(open_input(settings, "target", "", runtime), Cost(), "target", runtime);
  Training training(settings, context);
  const Standardiser units(target);
  const Index width = settings.integer("width");
  Network generator({kNoiseDimension, width, width, target.dimension()}, false, training.random());

  const Index check_rows = settings.integer("check-rows");
  const Matrix check_noise = generator_noise(check_rows, training.random());
  const Matrix check_target = rows_at(target.points, training.draw(target, check_rows));
  const auto exact_distance = [&](const Matrix& points) {
    return distance(make_source(points), make_source(check_target), {.solver = {.runtime = runtime}}).value;
  };
  const double floor = exact_distance(rows_at(target.points, training.draw(target, check_rows)));

  Matrix samples;
  double reached = 0;
  std::vector<Summary> history = training.train(
      [&](double rate) {
        const Matrix& made = generator.forward(generator_noise(training.minibatch(), training.random()));
        const Matrix real = rows_at(target.points, training.draw(target, training.minibatch()));
        generator.backward(units.spread * training.loss(units.undo(made), real).gradients.source.points);
        generator.step(rate);
      },
      [&](Summary& step) {
        samples = units.undo(generator.forward(check_noise));
        reached = exact_distance(samples);
        step.add("distance", reached);
      });

  if (settings.has("output")) write_points(settings.text("output"), *make_source(samples), {}, runtime);
  Summary summary{
      .text = fmt::format("W_2 to the target: {:.4g} (between two draws from it: {:.4g})", reached, floor)};
  summary.add("distance", reached).add("floor", floor).add("history", std::move(history));
  if (context.wants_arrays) summary.add("generated", std::move(samples)).add("data", check_target);
  return summary;
}

}  // namespace

Command fit_command() {
  const OptionTable checking = {
      {.name = "check-rows",
       .type = OptionType::integer,
       .help = "The samples that are scored and written",
       .fallback = Index{1000},
       .minimum = 1,
       .maximum = 1e6},
      {.name = "output", .type = OptionType::output, .help = "Write them to this HDF5 file"}};
  return {.name = "fit",
          .brief = "Fit a small generator to a cloud, with a distance as the loss",
          .description = kFitDescription,
          .positionals = {data_argument("target", "The samples to imitate")},
          .options = checking + training_options() + selector_options(),
          .run = run_fit};
}

}  // namespace stot
