#include "stot/solvers/sliced.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sliced/slice.h"
#include "stot/core/backend.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/product.h"
#include "stot/core/random.h"
#include "stot/core/survey.h"

namespace stot {
namespace sliced {
namespace {

constexpr Index kMostDirectionsAtOnce = 64;
/// A batch's products stay in the cache until they are transposed.
constexpr Index kProjectedRows = 2048;

/// Multiplies rows by the transpose of a fixed matrix, at the rate of the back end.
class Product {
 public:
  Product(const Matrix& factor, Device device)
      : negated_{-factor, Vector::Constant(factor.rows(), 1.0 / static_cast<double>(factor.rows()))},
        backend_(make_backend(device, negated_, Cost::parse("dot"))) {}

  const Matrix& operator()(const Batch& rows) {
    result_.resize(rows.size, negated_.size());
    backend_->costs(rows, result_.data());
    return result_;
  }

 private:
  Measure negated_;
  std::unique_ptr<Backend> backend_;
  Matrix result_;
};

/// A source with its projections on the present directions.
class ProjectedCloud {
 public:
  ProjectedCloud(SourcePtr source, Index directions, const DistanceOptions& options)
      : source_(std::move(source)), runtime_(options.solver.runtime), projections_(directions, rows()) {
    if (source_->info().weighted) {
      weights_.resize(rows());
      source_->read_weights({0, rows()}, weights_.data());
    }
    if (options.gradients) {
      gradient_ = {Matrix::Zero(rows(), source_->info().dimension), Vector::Zero(rows())};
      weight_gradients_.resize(directions, rows());
    }
  }

  void project(Product& onto_directions) {
    const Index batch_rows =
        std::min({rows(), kProjectedRows, default_batch_rows(source_->info().dimension)});
    stream_rows(*source_, {.batch_rows = batch_rows}, runtime_, [&](const Batch& batch) {
      const Matrix& products = onto_directions(batch);
      constexpr Index kBand = 8;
      parallel_for(divide_up(products.cols(), kBand), [&](Index band) {
        const Index count = std::min(kBand, products.cols() - band * kBand);
        for (Index first = 0; first < batch.size; first += 128) {
          const Index size = std::min<Index>(128, batch.size - first);
          projections_.block(band * kBand, batch.first_row + first, count, size) =
              products.block(first, band * kBand, size, count).transpose();
        }
      });
    });
  }

  Shadow shadow(Index direction) {
    return {{&projections_(direction, 0), static_cast<size_t>(rows())},
            weights_.size() > 0 ? &weights_ : nullptr};
  }

  /// The gradient takes the place of the projection, which is no longer needed.
  void keep_gradients(Index direction, const Shadow& shadow) {
    projections_.row(direction) = shadow.position_gradient;
    weight_gradients_.row(direction) = shadow.weight_gradient;
  }

  void add_gradients(const Matrix& directions, double factor) {
    const Index count = directions.rows();
    for (Index k = 0; k < count; ++k) gradient_.weights += factor * weight_gradients_.row(k).transpose();
    add_transposed_product(projections_.topRows(count), factor * directions, gradient_.points);
  }

  CloudGradient take_gradient() { return std::move(gradient_); }

 private:
  Index rows() const { return *source_->info().rows; }

  SourcePtr source_;
  const Runtime& runtime_;
  Vector weights_;
  Matrix projections_;
  Matrix weight_gradients_;
  CloudGradient gradient_;
};

Matrix draw_directions(RowRange range, Index dimension, std::uint64_t seed) {
  Matrix directions(range.count, dimension);
  for (Index k = 0; k < range.count; ++k) {
    Random(stream_key(seed, "directions"), range.first + k)
        .fill_normal({&directions(k, 0), size_t(dimension)});
    directions.row(k).normalize();
  }
  return directions;
}

/// Reserves the memory, and says for how many directions at a time there is room.
Index plan_memory(const Source& source, const Source& target, const DistanceOptions& options,
                  MemoryBudget& budget) {
  Index rows = 0;
  Index noisy_rows = 0;
  for (const Source* cloud : {&source, &target}) {
    if (!cloud->info().rows) {
      throw InputError(
          fmt::format("{} is endless, and a sliced distance needs finite clouds", cloud->info().name));
    }
    rows += *cloud->info().rows;
    noisy_rows += *cloud->info().rows * copies_of(std::max<Index>(*cloud->info().rows, 1), options);
  }
  const Index dimension = source.info().dimension;
  const bool plain =
      !source.info().weighted && !target.info().weighted && !options.gradients && options.smooth == 0;
  const Index per_direction = rows * (options.gradients ? 16 : 8) + noisy_rows * (plain ? 8 : 72);
  budget.require(per_direction +
                     (options.gradients ? rows * (dimension + 2) * 8
                      : plain           ? 0
                                        : rows * 8) +
                     stream_bytes(default_batch_rows(dimension), dimension) + source.info().resident_bytes +
                     target.info().resident_bytes,
                 "a sliced distance");
  // The number of directions changes the order in which gradients are summed, so threads play no part in it.
  const Index more =
      std::min(std::min(options.projections, kMostDirectionsAtOnce) - 1, budget.left() / per_direction);
  budget.require(more * per_direction, "a sliced distance");
  return more + 1;
}

/// The mean of the slices, with its standard error.
Distance average(const std::vector<Distance>& slices) {
  Distance mean{.epsilon = slices[0].epsilon, .bandwidth = slices[0].bandwidth};
  Vector values(slices.size());
  for (Index k = 0; k < values.size(); ++k) {
    values[k] = slices[k].value;
    if (slices[k].stop_reason != StopReason::converged) mean.stop_reason = slices[k].stop_reason;
  }
  mean.value = values.mean();
  const auto count = static_cast<double>(values.size());
  values.array() -= mean.value;
  if (count > 1) mean.standard_error = values.blueNorm() / std::sqrt(count * (count - 1));
  return mean;
}

Distance mean_over_slices(const SourcePtr& source, const SourcePtr& target, DistanceOptions options) {
  const Runtime& runtime = options.solver.runtime;
  check_same_dimension(*source, *target);
  MemoryBudget budget(runtime.memory);
  const Index at_once = plan_memory(*source, *target, options, budget);
  ProjectedCloud x(check_source(source, {}, "source", runtime, &budget).source, at_once, options);
  ProjectedCloud y(check_source(target, {}, "target", runtime, &budget).source, at_once, options);

  std::vector<Distance> slices(options.projections);
  for (Index first = 0; first < options.projections; first += at_once) {
    const Index count = std::min(at_once, options.projections - first);
    const Matrix directions = draw_directions({first, count}, source->info().dimension, runtime.seed);
    Product onto_directions(directions, runtime.device);
    x.project(onto_directions);
    y.project(onto_directions);
    const auto measure = [&](Index k) {
      runtime.check_cancelled();
      Shadow from = x.shadow(k);
      Shadow to = y.shadow(k);
      slices[first + k] =
          measure_slice(from, to, options, mix_key(stream_key(runtime.seed, "smoothing"), first + k));
      if (!options.gradients) return;
      x.keep_gradients(k, from);
      y.keep_gradients(k, to);
    };
    // The first slice settles a default epsilon or bandwidth for all.
    const Index settled = first == 0 && options.base != "wasserstein" ? 1 : 0;
    if (settled == 1) {
      measure(0);
      options.epsilon = slices[0].epsilon;
      options.bandwidth = slices[0].bandwidth;
    }
    parallel_for(count - settled, [&](Index k) { measure(k + settled); });
    if (!options.gradients) continue;
    for (ProjectedCloud* cloud : {&x, &y})
      cloud->add_gradients(directions, 1.0 / static_cast<double>(options.projections));
  }
  Distance mean = average(slices);

  mean.gradients = {x.take_gradient(), y.take_gradient()};
  return mean;
}

}  // namespace
}  // namespace sliced

Distance sliced_power(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options) {
  Distance mean;
  with_threads(options.solver.runtime.threads,
               [&] { mean = sliced::mean_over_slices(source, target, options); });
  return mean;
}

}  // namespace stot
