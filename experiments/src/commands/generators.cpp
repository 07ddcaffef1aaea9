#include "stot/experiments/generators.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "stot/core/error.h"
#include "stot/core/random.h"
#include "stot/core/samplers.h"
#include "stot/experiments/progress.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

using RowMap = Eigen::Map<Matrix>;

/// A standard sampler's rows, reshaped, with optional log-normal weights.
class Shaped final : public Source {
 public:
  Shaped(SourcePtr base, std::function<void(RowMap)> reshape, SourcePtr log_weights, double weight_sigma,
         std::string name)
      : base_(std::move(base)),
        reshape_(std::move(reshape)),
        log_weights_(std::move(log_weights)),
        weight_sigma_(weight_sigma),
        info_{.name = std::move(name), .dimension = base_->info().dimension, .weighted = weight_sigma > 0} {}

  const SourceInfo& info() const override { return info_; }

  void read(RowRange rows, double* points) const override {
    base_->read(rows, points);
    reshape_(RowMap(points, rows.count, info_.dimension));
  }

  void read_weights(RowRange rows, double* weights) const override {
    if (!info_.weighted) return Source::read_weights(rows, weights);
    log_weights_->read(rows, weights);
    for (Index i = 0; i < rows.count; ++i) weights[i] = std::exp(weight_sigma_ * weights[i]);
  }

 private:
  SourcePtr base_;
  std::function<void(RowMap)> reshape_;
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

}  // namespace

OptionTable generator_options() {
  const OptionTable distribution = {
      {.name = "kind",
       .help = "The standard normal, the unit cube, equally likely Gaussian clusters, or the unit sphere",
       .fallback = "gaussian",
       .choices = {"gaussian", "uniform", "mixture", "sphere"}},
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
  const auto reshape = [mean, scale, on_sphere = settings.text("kind") == "sphere"](RowMap rows) {
    for (Index i = 0; i < rows.rows(); ++i) {
      double* point = &rows(i, 0);
      // A plain loop, because a vectorised sum would depend on where the row lies in its batch.
      const double length =
          on_sphere ? std::sqrt(std::inner_product(point, point + rows.cols(), point, 0.0)) : 1;
      if (on_sphere) rows.row(i) /= length;
      for (Index k = 0; k < rows.cols(); ++k) point[k] = point[k] * scale[k] + mean[k];
    }
  };
  const SourcePtr log_weights = gaussian_sampler(1, stream_key(settings.integer("seed"), "weights"));
  SourcePtr endless = std::make_shared<Shaped>(standard_sampler(settings, scale), reshape, log_weights,
                                               settings.real("weight-sigma"), "@" + settings.text("kind"));
  if (settings.has("rows")) return take_rows(std::move(endless), {0, settings.integer("rows")});
  if (endless->info().weighted) throw InputError("weight-sigma needs a number of rows");
  return endless;
}

void write_points(const std::filesystem::path& path, const Source& source, const Storage& storage,
                  const Runtime& runtime, const Context& context) {
  const WorkProgress progress("writing", double(source.info().rows.value()));
  Index done = 0;
  Hdf5Writer file(path);
  file.write("", source, storage, runtime,
             [&](Index rows) { context.status(progress.describe(double(done += rows))); });
  file.commit();
}

}  // namespace stot
