#include "stot/experiments/generators.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "stot/core/error.h"
#include "stot/core/random.h"
#include "stot/core/samplers.h"
#include "stot/experiments/progress.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

/// Changes one row in place, given its number.
using Reshape = std::function<void(Index, std::span<double>)>;

/// A standard sampler's rows, reshaped, with optional log-normal weights.
class Shaped final : public Source {
 public:
  Shaped(SourcePtr base, Reshape reshape, SourcePtr log_weights, double weight_sigma, std::string name)
      : base_(std::move(base)),
        reshape_(std::move(reshape)),
        log_weights_(std::move(log_weights)),
        weight_sigma_(weight_sigma),
        info_{.name = std::move(name), .dimension = base_->info().dimension, .weighted = weight_sigma > 0} {}

  const SourceInfo& info() const override { return info_; }

  void read(RowRange rows, double* points) const override {
    base_->read(rows, points);
    for (Index i = 0; i < rows.count; ++i)
      reshape_(rows.first + i, std::span(points + i * info_.dimension, info_.dimension));
  }

  void read_weights(RowRange rows, double* weights) const override {
    if (!info_.weighted) return Source::read_weights(rows, weights);
    log_weights_->read(rows, weights);
    for (Index i = 0; i < rows.count; ++i) weights[i] = std::exp(weight_sigma_ * weights[i]);
  }

 private:
  SourcePtr base_;
  Reshape reshape_;
  SourcePtr log_weights_;
  double weight_sigma_;
  SourceInfo info_;
};

Vector per_coordinate(const Settings& settings, std::string_view name, Index dimension) {
  const std::vector<double> given = settings.reals(name);
  if (given.size() != 1 && Index(given.size()) != dimension) {
    throw InputError(fmt::format("{} must hold 1 or {} numbers, not {}", name, dimension, given.size()));
  }
  Vector values(dimension);
  for (Index k = 0; k < dimension; ++k) values[k] = given[k % given.size()];
  if (!values.allFinite()) throw InputError(fmt::format("{} must be finite", name));
  return values;
}

/// Empty for the identity.
Matrix draw_covariance(const Settings& settings, Index dimension, Random& layout) {
  if (!settings.has("covariance")) return {};
  Matrix covariance(dimension, dimension);
  if (settings.words("covariance") == Words{"random"}) {
    layout.fill_uniform({covariance.data(), size_t(covariance.size())});
    return covariance + covariance.transpose() + double(dimension) * Matrix::Identity(dimension, dimension);
  }
  const std::vector<double> given = settings.reals("covariance");
  if (Index(given.size()) != covariance.size()) {
    throw InputError(fmt::format("covariance must be 'random' or {} numbers, row by row, not {}",
                                 covariance.size(), given.size()));
  }
  std::copy(given.begin(), given.end(), covariance.data());
  if (!covariance.allFinite() || !covariance.isApprox(covariance.transpose())) {
    throw InputError("covariance must be finite and symmetric");
  }
  return covariance;
}

/// The centres are divided by `scale` here, because all rows are multiplied by it later.
std::vector<Gaussian> draw_components(const Settings& settings, const Vector& scale) {
  const bool is_mixture = settings.text("kind") == "mixture";
  const Index layout_seed = settings.get<Index>("layout-seed").value_or(settings.integer("seed"));
  std::vector<Gaussian> components(is_mixture ? settings.integer("components") : 1);
  for (size_t i = 0; i < components.size(); ++i) {
    Random layout(stream_key(layout_seed, "layout"), i);
    Vector& centre = components[i].mean = Vector::Zero(scale.size());
    for (Index k = 0; is_mixture && k < centre.size(); ++k) {
      centre[k] = settings.real("spread") * layout.uniform() / scale[k];
    }
    components[i].covariance = draw_covariance(settings, scale.size(), layout);
  }
  return components;
}

SourcePtr standard_sampler(const Settings& settings, const Vector& scale) {
  const std::string& kind = settings.text("kind");
  for (const char* name : {"components", "spread"}) {
    if (kind != "mixture" && settings.given().contains(name)) {
      throw InputError(fmt::format("{} applies to the kind mixture, not to {}", name, kind));
    }
  }
  const Index seed = settings.integer("seed");
  if (kind == "mixture" || (kind == "gaussian" && settings.has("covariance"))) {
    return mixture_sampler(draw_components(settings, scale), seed);
  }
  if (settings.has("covariance")) throw InputError(fmt::format("the kind {} takes no covariance", kind));
  return kind == "uniform" ? uniform_sampler(scale.size(), seed) : gaussian_sampler(scale.size(), seed);
}

void put_on_sphere(Index /*row*/, std::span<double> point) {
  // A plain loop, because a vectorised sum would depend on where the row lies in its batch.
  const double length = std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
  for (double& coordinate : point) coordinate /= length;
}

Reshape grid_shape(const Settings& settings) {
  if (!settings.has("rows")) throw InputError("the kind grid needs a number of rows");
  const double root = std::pow(double(settings.integer("rows")), 1 / double(settings.integer("dimension")));
  return
      [side = std::max(Index{2}, Index(std::ceil(root * (1 - 1e-12))))](Index row, std::span<double> point) {
        for (auto coordinate = point.rbegin(); coordinate != point.rend(); ++coordinate, row /= side) {
          *coordinate = double(row % side) / double(side - 1);
        }
      };
}

/// Even rows lie near the upper half circle, and odd rows near its mirror image through the origin.
Reshape moons_shape(const Settings& settings) {
  if (settings.integer("dimension") < 2) throw InputError("the kind moons needs a dimension of at least 2");
  return [key = stream_key(settings.integer("seed"), "moons")](Index row, std::span<double> point) {
    constexpr double kNoise = 0.1;
    const double along = std::numbers::pi * to_unit_interval(mix_key(key, row));
    const double side = row % 2 == 0 ? 1 : -1;
    for (double& coordinate : point) coordinate *= kNoise;
    point[0] += side * (std::cos(along) - 0.5);
    point[1] += side * (std::sin(along) - 0.25);
  };
}

/// What turns a standard sampler's row into one of the kind. Empty if it is one already.
Reshape shape_of_kind(const Settings& settings) {
  const std::string& kind = settings.text("kind");
  if (kind == "sphere") return put_on_sphere;
  if (kind == "grid") return grid_shape(settings);
  return kind == "moons" ? moons_shape(settings) : Reshape();
}

}  // namespace

OptionTable generator_options() {
  const OptionTable distribution = {
      {.name = "kind",
       .help = "The standard normal, the unit cube, equally likely Gaussian clusters, the unit sphere, an "
               "even grid in the unit cube, or two interlocking half circles",
       .fallback = "gaussian",
       .choices = {"gaussian", "uniform", "mixture", "sphere", "grid", "moons"}},
      {.name = "rows",
       .type = OptionType::integer,
       .help = "The number of samples, such as 1e8",
       .minimum = 1},
      {.name = "dimension",
       .type = OptionType::integer,
       .help = "Coordinates per sample",
       .fallback = Index{2},
       .minimum = 1,
       .maximum = 1e7},
      {.name = "mean",
       .type = OptionType::list,
       .help = "Added to every sample: one number, or one per coordinate",
       .fallback = "0"},
      {.name = "scale",
       .type = OptionType::list,
       .help = "The standard deviation, side or radius: one number, or one per coordinate",
       .fallback = "1"},
      {.name = "angle",
       .type = OptionType::real,
       .help = "Turn the first two coordinates by this many degrees, after scale and before mean",
       .fallback = 0.0},
      {.name = "covariance",
       .type = OptionType::list,
       .help = "Of a Gaussian or of each cluster, before scale: d x d numbers, or random for R + R' + d I "
               "with R uniform in [0, 1]"},
      {.name = "components",
       .type = OptionType::integer,
       .help = "The number of a mixture's clusters",
       .fallback = Index{8},
       .minimum = 1,
       .maximum = 1e6},
      {.name = "spread",
       .type = OptionType::real,
       .help = "The side of the cube in which a mixture's centres are drawn",
       .fallback = 10.0,
       .minimum = 0},
      {.name = "weight-sigma",
       .type = OptionType::real,
       .help = "Give the rows log-normal weights with this sigma",
       .fallback = 0.0,
       .minimum = 0,
       .maximum = 50},
      {.name = "layout-seed",
       .type = OptionType::integer,
       .help = "Fixes centres and random covariances, so that two seeds sample one mixture (default: seed)",
       .minimum = 0}};
  return grouped("Distribution", distribution + pick_options(runtime_options(), {"seed"}));
}

SourcePtr make_generator(const Settings& settings) {
  const Index dimension = settings.integer("dimension");
  const Vector mean = per_coordinate(settings, "mean", dimension);
  const Vector scale = per_coordinate(settings, "scale", dimension);
  if (scale.minCoeff() <= 0) throw InputError("scale must be positive");
  const double angle = settings.real("angle") * std::numbers::pi / 180;
  if (angle != 0 && dimension < 2) throw InputError("angle needs a dimension of at least 2");
  const auto reshape = [mean, scale, shape = shape_of_kind(settings), angle, cosine = std::cos(angle),
                        sine = std::sin(angle)](Index row, std::span<double> point) {
    if (shape) shape(row, point);
    for (Index k = 0; k < scale.size(); ++k) point[k] *= scale[k];
    if (angle != 0) {
      const double across = std::exchange(point[0], cosine * point[0] - sine * point[1]);
      point[1] = sine * across + cosine * point[1];
    }
    for (Index k = 0; k < mean.size(); ++k) point[k] += mean[k];
  };
  const SourcePtr log_weights = gaussian_sampler(1, stream_key(settings.integer("seed"), "weights"));
  SourcePtr endless = std::make_shared<Shaped>(standard_sampler(settings, scale), reshape, log_weights,
                                               settings.real("weight-sigma"), "@" + settings.text("kind"));
  if (settings.has("rows")) return take_rows(std::move(endless), {0, settings.integer("rows")});
  if (endless->info().weighted) throw InputError("weight-sigma needs a number of rows");
  return endless;
}

Index generator_classes(const Settings& settings) { return settings.text("kind") == "moons" ? 2 : 0; }

Words generator_labels(const Settings& settings) {
  Words labels(generator_classes(settings) > 0 ? settings.get<Index>("rows").value_or(0) : 0);
  for (size_t row = 0; row < labels.size(); ++row) labels[row] = row % 2 == 0 ? "upper" : "lower";
  return labels;
}

void write_points(const std::filesystem::path& path, const Source& source, const Storage& storage,
                  const Runtime& runtime, const Context& context, Index classes) {
  const WorkProgress progress("writing", double(source.info().rows.value()));
  Index done = 0;
  Hdf5Writer file(path);
  if (classes > 0) file.create("labels", {*source.info().rows}, {.element = Element::int64});
  file.write("", source, storage, runtime, [&](Index rows) {
    if (classes > 0) {
      IndexVector labels(rows);
      for (Index i = 0; i < rows; ++i) labels[i] = (done + i) % classes;
      file.append("labels", labels.data(), rows);
    }
    context.status(progress.describe(double(done += rows)));
  });
  file.commit();
}

}  // namespace stot
