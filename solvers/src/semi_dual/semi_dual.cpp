#include "semi_dual/semi_dual.h"

#include <fmt/format.h>

#include <utility>

#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {
namespace {

// The marginal error that rounding causes, over the usual rounding error of a score in units of
// epsilon. The errors of single pairs mostly cancel in a target's mass.
constexpr double kNoisePerRounding = 0.04;

/// penalty (1 - exp(-x / penalty)), which is x for a constraint.
double penalised(double x, double penalty) {
  return std::isinf(penalty) ? x : -penalty * std::expm1(-x / penalty);
}

}  // namespace

SemiDual::SemiDual(Task& task, bool swapped)
    : task_(task),
      swapped_(swapped),
      runtime_(task.options.runtime),
      rows_(swapped ? task.target : task.source),
      held_(swapped ? task.source : task.target) {
  load_target();
  runtime_.cancel = nullptr;
  backend_ = make_backend(runtime_.device, target_, task.problem.cost, rows_.survey.mean);
  backend_->set_poll([&meter = task.meter] { meter.poll(); });
  enlarge_batches();
  // Small problems gain nothing from float32.
  constexpr double kLeastFloat32Pairs = 1 << 16;
  constexpr Index kLeastFloat32Targets = 32;
  const bool large =
      row_count() ? pairs(*row_count()) >= kLeastFloat32Pairs : target_.size() > kLeastFloat32Targets;
  constexpr double kLeastFloat32Weight = 1e-12;
  if (large && weights().minCoeff() >= kLeastFloat32Weight) backend_->set_precision(Precision::float32);
}

std::uint64_t SemiDual::key(const char* stream, std::uint64_t counter) const {
  return mix_key(stream_key(runtime_.seed, stream), counter);
}

Index SemiDual::first_own_row(const RowSet& rows) const {
  return row_count() ? (rows.source != nullptr ? *rows.source : rows_).own_rows().first : 0;
}

// The back end then remembers the costs of this rank's rows alone.
Batch SemiDual::numbered_from(Index first_row, Batch batch) {
  batch.first_row -= first_row;
  if (first_row == 0 || batch.rows == nullptr) return batch;
  row_numbers_.assign(batch.rows, batch.rows + batch.size);
  for (Index& row : row_numbers_) row -= first_row;
  batch.rows = row_numbers_.data();
  return batch;
}

void SemiDual::stream(const RowSet& rows, const std::function<void(const Batch&)>& consume) {
  const auto take = [&](Batch batch) {
    task_.meter.poll();
    if (!row_count()) check_batch(batch, *rows_.source, task_.problem.cost, "source");
    if (rows.equal_weights) {
      equal_weights_.setConstant(batch.size, 1.0 / rows_.survey.rows);
      batch.weights = equal_weights_.data();
    }
    consume(numbered_from(first_own_row(rows), batch));
    task_.meter.charge(pairs(batch.size));
  };
  if (rows.batch != nullptr) {
    return task_.meter.apart([&] {
      for (Index first = 0; first < rows.batch->size; first += batch_rows_) {
        take(rows.batch->slice({first, std::min(batch_rows_, rows.batch->size - first)}));
      }
    });
  }
  const CheckedSource& source = rows.source != nullptr ? *rows.source : rows_;
  const RowRange all{0, source.survey.rows};
  const StreamOptions options{.batch_rows = batch_rows_,
                              .weight_scale = rows.weight_factor / source.survey.total_weight,
                              .read_points = !backend_->remembers_all()};
  const std::vector<RowRange> own =
      own_ranges(source, rows.ranges.empty() ? std::span(&all, 1) : rows.ranges);
  task_.meter.apart([&] { stream_rows(*source.source, own, options, runtime_, take); });
}

Measurement SemiDual::sweep(const Vector& potential, double epsilon, const RowSet& rows,
                            const Extras& extras) {
  const Index m = target_.size();
  Measurement sums{.potential = potential, .epsilon = epsilon, .mass = Vector::Zero(m)};
  if (extras.squared_mass) sums.squared_mass = Vector::Zero(m);
  const bool whole = row_count() && rows.batch == nullptr && rows.ranges.empty();
  if (swapped_ && whole) sums.transforms.resize(*row_count());
  Sweep request{.mass = sums.mass.data(),
                .squared_mass = extras.squared_mass ? sums.squared_mass.data() : nullptr,
                .softness = penalties().source + epsilon};
  if (extras.sketch) {
    sums.sketch = std::make_shared<Sketch>();
    request.sketch = sums.sketch.get();
    request.sketch_rule = sketch_rule_;
    request.sketch_rule.density *= extras.sketch_boost;
    request.sketch_rule.key = skip_counters(key("sketch", extras.sketch_key), first_own_row(rows));
    const Index swept = rows.batch != nullptr ? rows.batch->size * ranks().size() : rows_.survey.rows;
    const auto expected = static_cast<double>(std::min<Index>(swept, static_cast<Index>(sketch_rows_)) + m);
    if (rows.ranges.empty())
      sums.sketch->entries.reserve(
          static_cast<size_t>(1.25 * sketch_rule_.density * expected / ranks().size()));
  }
  backend_->set_potential(potential, epsilon);
  const bool with_excess = whole && tracks_excess();
  stream(rows, [&](const Batch& batch) {
    add_batch(batch, request, sums);
    if (!with_excess) return;
    const auto centred = batch.point_matrix().rowwise() - held_.survey.mean.transpose();
    sums.greatest_excess =
        std::max(sums.greatest_excess, (centred.rowwise().squaredNorm() - transforms_).maxCoeff());
  });
  sums.merge(ranks());
  return sums;
}

void SemiDual::add_batch(const Batch& batch, const Sweep& request, Measurement& sums) {
  transforms_.resize(batch.size);
  entropies_.resize(batch.size);
  Sweep outputs = request;
  outputs.transform = transforms_.data();
  outputs.entropy = entropies_.data();
  backend_->sweep(batch, outputs);

  if (sums.empty()) sums.first_transform = transforms_[0];
  if (sums.transforms.size() > 0)
    sums.transforms.segment(first_own_row() + batch.first_row, batch.size) = transforms_;
  sums.rows += batch.size;
  sums.weight += batch.weight_vector().sum();
  sums.least_transform = std::min(sums.least_transform, transforms_.minCoeff());
  Vector soft_weights;
  if (std::isinf(request.softness)) {
    sums.row_term += batch.weight_vector().dot(transforms_);
  } else {
    sums.row_term += batch.weight_vector().dot(
        transforms_.unaryExpr([&](double f) { return penalised(f, request.softness); }));
    soft_weights = batch.weight_vector().array() * (transforms_.array() / -request.softness).exp();
  }
  const Eigen::Map<const Vector> masses(soft_weights.size() > 0 ? soft_weights.data() : batch.weights,
                                        batch.size);
  sums.transform += masses.dot(transforms_);
  sums.magnitude += masses.dot(transforms_.cwiseAbs());
  sums.scatter += masses.dot((transforms_.array() - sums.first_transform).square().matrix());
  sums.entropy += masses.dot(entropies_);
}

bool SemiDual::tracks_excess() const {
  // With fewer targets, it would cost more than the pass that it may spare.
  constexpr Index kLeastTargets = 32;
  // Rows whose costs are remembered come without their points.
  return task_.problem.cost.is_squared_euclidean() && penalties().balanced() &&
         target_.size() >= kLeastTargets && backend_->bytes_to_remember(1) == 0;
}

void SemiDual::conclude(Measurement& at) const {
  const double penalty = penalties().target;
  at.wanted = weights();
  if (!std::isinf(penalty)) at.wanted.array() *= (at.potential.array() / -penalty).exp();
  at.value =
      at.row_term + weights().dot(at.potential.unaryExpr([&](double g) { return penalised(g, penalty); }));
  const double total = std::max(at.wanted.sum(), at.mass.sum());
  at.marginal_error =
      total > 0 ? (at.wanted - at.mass).lpNorm<1>() / (penalties().balanced() ? 1 : total) : 0;

  const Rounding own = backend_->rounding();
  const Rounding rounding{ranks().greatest(own.absolute), ranks().greatest(own.relative),
                          ranks().greatest(own.usual)};
  const double magnitude = at.magnitude + 2 * at.wanted.dot(at.potential.cwiseAbs());
  at.rounding =
      rounding.absolute * std::max(total, 1.0) + rounding.relative * (magnitude + std::abs(at.value));
  const bool rough = at.epsilon > 0 && backend_->precision() == Precision::float32;
  at.noise = rough ? kNoisePerRounding * rounding.usual / at.epsilon : 0;
}

bool SemiDual::resolves(const Measurement& at, double error) const {
  if (!std::isfinite(at.value + at.marginal_error + at.rounding)) return false;
  const double accuracy = std::max(task_.tolerance, error / 4);
  // Each bound is widened by the rounding, and most of the tolerance is left for the gap between them.
  const bool resolves_value = at.epsilon != epsilon() || at.rounding <= accuracy * std::abs(at.value) / 8;
  return resolves_value && at.noise <= accuracy / 4;
}

Measurement SemiDual::measure(const Vector& potential, double epsilon, const RowSet& rows,
                              const Extras& extras) {
  for (;;) {
    Measurement at = sweep(potential, epsilon, rows, extras);
    if (!rows.ranges.empty() && at.weight > 0) at.scale(1 / at.weight);
    conclude(at);
    if (!resolves(at, at.marginal_error) && raise_precision()) continue;
    keep_resolving(at);
    return at;
  }
}

void SemiDual::keep_resolving(const Measurement& at) {
  constexpr double kExpectedProgress = 8;
  if (!resolves(at, at.marginal_error / kExpectedProgress)) raise_precision();
}

double SemiDual::transport_cost(const Measurement& at) const {
  const auto mass = at.mass.array();
  double cost = 0;
  if (penalties().balanced()) {
    // The value is right to second order in the marginal error, and so is far better than <C, P> itself.
    const double information =
        -at.entropy - (mass * mass.max(std::numeric_limits<double>::min()).log()).sum();
    cost = at.value - at.epsilon * std::max(information, 0.0);
  } else {
    cost = at.transform + at.mass.dot(at.potential) +
           at.epsilon * (at.entropy + (mass * weights().array().log()).sum());
  }
  return task_.problem.cost.is_non_negative() ? std::max(cost, 0.0) : cost;
}

void SemiDual::reserve_sketches(int copies) {
  // A dozen rows per target make a fair sketch. A long pass is worth a better one, whose solve then takes
  // about a tenth of its time.
  constexpr double kRowsPerTarget = 12;
  constexpr double kMostRowsPerTarget = 200;
  constexpr double kPairsPerRow = 40'000;
  constexpr double kLeastRows = 4096;
  constexpr double kLeastDensity = 4;
  const auto m = static_cast<double>(target_.size());
  const double n = row_count() ? static_cast<double>(*row_count()) : std::numeric_limits<double>::infinity();
  const double affordable = row_count() ? n / kPairsPerRow : 0;
  sketch_rows_ = std::max(std::clamp(affordable, kRowsPerTarget, kMostRowsPerTarget) * m, kLeastRows);
  const auto bytes = [&] {
    const double kept = std::min(n, sketch_rows_);
    return static_cast<Index>(copies *
                              (1.5 * sketch_rule_.density * (kept + m) * sizeof(Sketch::Entry) + 24 * kept));
  };
  while (bytes() > task_.memory.left() && std::min(n, sketch_rows_) > 2 * m) sketch_rows_ /= 2;
  while (bytes() > task_.memory.left() && sketch_rule_.density > kLeastDensity) sketch_rule_.density /= 2;
  task_.memory.require(bytes(), "the preconditioner");
  if (n > sketch_rows_) sketch_rule_.rows_per_weight = sketch_rows_;
}

double SemiDual::next_boost(double boost, Index entries, Index rows) const {
  constexpr double kMostBoost = 1e4;
  constexpr double kShareOfRoom = 0.75;
  // The entries grow at most in proportion to the density.
  const double room =
      kShareOfRoom * sketch_rule_.density * (std::min<double>(rows, sketch_rows_) + target_.size());
  return std::clamp(boost * room / std::max(ranks().sum(static_cast<double>(entries)), 1.0), 1.0, kMostBoost);
}

void SemiDual::expect_repeated_passes() {
  if (!std::exchange(repeats_, true)) remember_costs_if_they_fit();
}

void SemiDual::remember_costs_if_they_fit() {
  task_.memory.release(std::exchange(remembered_bytes_, 0));
  const Index bytes = backend_->bytes_to_remember(divide_up(*row_count(), ranks().size()));
  if (bytes == 0 || !task_.memory.try_reserve(bytes)) return;
  remembered_bytes_ = bytes;
  backend_->remember_costs(rows_.own_rows().count);
}

bool SemiDual::raise_precision() {
  if (backend_->precision() == Precision::float64) return false;
  backend_->set_precision(Precision::float64);
  if (repeats_) remember_costs_if_they_fit();
  return true;
}

void SemiDual::exchange(Archive archive) {
  bool precise = backend_->precision() == Precision::float64;
  archive.field("float64", precise);
  if (precise) raise_precision();
}

}  // namespace stot
