#include <fmt/format.h>

#include <cmath>

#include "commands/commands.h"
#include "commands/comparison.h"
#include "stot/core/error.h"
#include "stot/core/survey.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/use_options.h"

namespace stot {
namespace {

constexpr const char* kHistogramsDescription =
    R"(Measures the distances between histograms, such as images or spectra. Each row holds one
histogram's masses, at any scale. The bins lie on a grid of unit steps, or where --bins puts them.
With one input, its histograms are compared with one another.

Examples:
  stot histograms digits.h5:images --shape 28,28 --output d.h5
  stot histograms query.npy library.npy --bins colours.npy --p 1 --nearest 10)";

/// The last axis runs fastest, as in a flattened array.
Matrix grid_bins(const std::vector<double>& shape, const SourceInfo& masses) {
  double count = 1;
  for (const double side : shape) {
    if (!(side >= 1 && side == std::floor(side)))
      throw InputError(fmt::format("shape must be whole numbers from 1, not {}", side));
    count *= side;
  }
  if (count != static_cast<double>(masses.dimension)) {
    throw InputError(fmt::format("{} has {} masses per row, but the shape has {} bins", masses.name,
                                 masses.dimension, count));
  }
  Matrix bins(masses.dimension, shape.size());
  for (Index bin = 0; bin < bins.rows(); ++bin) {
    for (Index axis = bins.cols() - 1, rest = bin; axis >= 0; rest /= static_cast<Index>(shape[axis--])) {
      bins(bin, axis) = static_cast<double>(rest % static_cast<Index>(shape[axis]));
    }
  }
  return bins;
}

Summary run_histograms(const Settings& settings, const Context& context) {
  const DistanceOptions options = make_distance_options(settings, context);
  const Runtime& runtime = options.solver.runtime;
  const SourcePtr source = open_input(settings, "source", "source-", runtime);
  if (settings.has("shape") == settings.has("bins")) {
    throw InputError(
        fmt::format("give either a shape, such as 28,28 for images or {} for bins in a row, or the bins",
                    source->info().dimension));
  }
  const auto bins = std::make_shared<const Matrix>(
      settings.has("shape")
          ? grid_bins(settings.reals("shape"), source->info())
          : load_measure(open_input(settings, "bins", "bins-", runtime), {}, "bin", runtime).points);
  const Groups first = groups_from_histograms(source, bins, runtime);
  if (!settings.has("target")) return run_comparison(first, nullptr, settings, context, options);
  const Groups second =
      groups_from_histograms(open_input(settings, "target", "target-", runtime), bins, runtime);
  return run_comparison(first, &second, settings, context, options);
}

OptionTable histogram_selectors(const std::string& prefix) {
  Words names;
  for (const char* name : {"columns", "transpose", "sample-axes", "rows", "where"})
    names.push_back(prefix + name);
  return pick_options(selector_options(prefix), names);
}

}  // namespace

Command histograms_command() {
  const OptionTable bins = {
      {.name = "shape",
       .type = OptionType::list,
       .help = "The grid of bins, by its length along each axis",
       .placeholder = "H,W"},
      {.name = "bins", .type = OptionType::data, .help = "In place of a shape: one point per bin"}};
  return {.name = "histograms",
          .brief = "Measure the distances between histograms, or find the nearest",
          .description = kHistogramsDescription,
          .positionals = {data_argument("source", "One histogram per row"),
                          {.name = "target",
                           .type = OptionType::data,
                           .help = "The histograms to compare them with"}},
          .options = grouped("Bins", bins) + comparison_options() + histogram_selectors("source-") +
                     histogram_selectors("target-"),
          .run = run_histograms};
}

}  // namespace stot
