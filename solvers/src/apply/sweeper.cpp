#include "apply/sweeper.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "stot/core/error.h"
#include "stot/core/pipeline.h"

namespace stot {
namespace {

/// Below this many multiplications, float32 saves less than it costs to set up.
constexpr double kLeastWorkForFloat32 = 2e7;

}  // namespace

Cloud load_cloud(const SourcePtr& source, const Cost& cost, std::string_view role, const Runtime& runtime,
                 MemoryBudget& budget) {
  const SourceInfo& info = source->info();
  if (!info.rows)
    throw InputError(fmt::format("the {} {} is endless; this needs a finite one", role, info.name));
  const Index bytes = *info.rows * (info.dimension + 1) * Index{sizeof(double)};
  budget.require(bytes + backend_bytes(*info.rows, info.dimension),
                 fmt::format("the {} {}", role, info.name));
  MemoryBudget for_now = budget;
  const CheckedSource checked = check_source(source, cost, role, runtime, &for_now);
  return {load_measure(checked, runtime), checked.survey.total_weight};
}

SourcePtr view_cloud(const Measure& cloud, std::string name) {
  return view_source(cloud.points.data(), cloud.size(), cloud.dimension(), cloud.weights, std::move(name));
}

Vector mean_point(const Measure& cloud) { return cloud.points.transpose() * cloud.weights; }

Sweeper::Sweeper(const Measure& target, Cost cost, const Runtime& runtime, Vector row_centre)
    : target_(target), cost_(std::move(cost)), runtime_(runtime), row_centre_(std::move(row_centre)) {}

void Sweeper::set_potential(const Vector& potential, double epsilon, double allowed_error) {
  potential_ = potential;
  largest_potential_ = (target_.weights.array() > 0).select(potential.array().abs(), 0).maxCoeff();
  epsilon_ = epsilon;
  // Having failed once, float32 would fail again.
  if (allowed_error != allowed_error_)
    precision_ = allowed_error > 0 ? Precision::float32 : Precision::float64;
  allowed_error_ = allowed_error;
  narrow_.has_potential = wide_.has_potential = false;
}

void Sweeper::expect_passes(Index rows, MemoryBudget& budget) {
  expected_rows_ = rows;
  // The float64 back end may come to need twice as much again.
  const Index bytes =
      3 * backend(is_too_small_for_float32({}) ? Precision::float64 : precision_).bytes_to_remember(rows);
  remembers_ = bytes > 0 && budget.try_reserve(bytes);
}

Backend& Sweeper::backend(Precision precision) {
  Lane& lane = precision == Precision::float32 ? narrow_ : wide_;
  if (!lane.backend) {
    lane.backend = make_backend(runtime_.device, target_, cost_, row_centre_);
    lane.backend->set_poll([runtime = runtime_] { runtime.check_cancelled(); });
    if (precision != lane.backend->precision()) lane.backend->set_precision(precision);
  }
  if (remembers_ && !std::exchange(lane.remembers, true)) lane.backend->remember_costs(expected_rows_);
  if (!std::exchange(lane.has_potential, true)) lane.backend->set_potential(potential_, epsilon_);
  return *lane.backend;
}

bool Sweeper::is_too_small_for_float32(const Batch& rows) const {
  constexpr Index kWorkOfAnExponential = 12;
  return !narrow_.backend && static_cast<double>(std::max(rows.size, expected_rows_)) * target_.size() *
                                     (target_.dimension() + kWorkOfAnExponential) <
                                 kLeastWorkForFloat32;
}

// The pairs that matter to a row have C_ij near f_i + g_j.
double Sweeper::score_error(const Rounding& rounding, double transform) const {
  return rounding.absolute + rounding.relative * (std::abs(transform) + 2 * largest_potential_);
}

void Sweeper::in_parts(Index rows, Index step, const std::function<void(RowRange)>& work) const {
  for (Index first = 0; first < rows; first += step) {
    runtime_.check_cancelled();
    work({first, std::min(step, rows - first)});
  }
}

void Sweeper::for_each_step(const Batch& rows, const std::function<void(RowRange)>& work) const {
  in_parts(rows.size, default_batch_rows(rows.dimension, target_.size()), work);
}

void Sweeper::for_each_batch(const Batch& rows, const std::function<void(RowRange)>& work) {
  Index step = default_batch_rows(rows.dimension, target_.size());
  if (rows.size > step && !is_too_small_for_float32(rows)) step = std::max(step, preferred_batch_rows());
  in_parts(rows.size, step, work);
}

void Sweeper::sweep(const Batch& rows, const Sweep& outputs) {
  const bool small = is_too_small_for_float32(rows);
  for_each_batch(rows, [&](RowRange part) {
    const Sweep shifted = outputs.from_row(part.first, target_.size());
    if (precision_ == Precision::float32 && !small && try_float32(rows.slice(part), shifted)) return;
    backend(Precision::float64).sweep(rows.slice(part), shifted);
  });
}

bool Sweeper::try_float32(const Batch& rows, const Sweep& outputs) {
  Vector transform(rows.size);
  Vector mass = Vector::Zero(outputs.mass != nullptr ? target_.size() : 0);
  Sweep trial = outputs;
  trial.transform = transform.data();
  if (outputs.mass != nullptr) trial.mass = mass.data();
  Backend& narrow = backend(Precision::float32);
  narrow.sweep(rows, trial);
  const Rounding rounding = narrow.rounding();
  const Rounding usual{.absolute = rounding.usual, .relative = rounding.relative};
  if (!transform.allFinite() || !(score_error(usual, transform.cwiseAbs().maxCoeff()) <= allowed_error_)) {
    precision_ = Precision::float64;
    return false;
  }
  if (outputs.transform != nullptr) Vector::Map(outputs.transform, rows.size) = transform;
  if (outputs.mass != nullptr) Vector::Map(outputs.mass, mass.size()) += mass;
  return true;
}

Vector Sweeper::transform(const Batch& rows) {
  Vector transform(rows.size);
  sweep(rows, {.transform = transform.data()});
  return transform;
}

Matrix Sweeper::averages(const Batch& rows, const Matrix& values, Sweep others) {
  Matrix averages(rows.size, values.cols());
  others.values = &values;
  others.averages = averages.data();
  sweep(rows, others);
  return averages;
}

void Sweeper::top_k(const Batch& rows, const TopK& outputs) {
  Backend& chosen = backend(narrow_.backend ? precision_ : Precision::float64);
  for_each_batch(rows, [&](RowRange part) { chosen.top_k(rows.slice(part), outputs.from_row(part.first)); });
}

IndexVector Sweeper::favourites(const Batch& rows) {
  IndexVector best(rows.size);
  const bool small = is_too_small_for_float32(rows);
  for_each_batch(rows, [&](RowRange part) {
    Index* found = best.data() + part.first;
    if (small) return backend(Precision::float64).sweep(rows.slice(part), {.favourite = found});
    const std::vector<Index> close_calls = screen(rows.slice(part), found);
    if (close_calls.empty()) return;
    std::vector<Index> settled(close_calls.size());
    const GatheredRows doubtful(rows.slice(part), close_calls);
    backend(Precision::float64).sweep(doubtful.batch(), {.favourite = settled.data()});
    for (Index i = 0; i < std::ssize(settled); ++i) found[close_calls[i]] = settled[i];
  });
  return best;
}

std::vector<Index> Sweeper::screen(const Batch& rows, Index* best) {
  IndexMatrix targets(rows.size, 2);
  Matrix scores(rows.size, 2);
  Backend& narrow = backend(Precision::float32);
  narrow.top_k(rows, {.k = 2, .targets = targets.data(), .reduced_costs = scores.data()});
  const Rounding rounding = narrow.rounding();
  std::vector<Index> close_calls;
  for (Index i = 0; i < rows.size; ++i) {
    best[i] = targets(i, 0);
    if (!(scores(i, 1) - scores(i, 0) > 2 * score_error(rounding, scores(i, 0)))) close_calls.push_back(i);
  }
  return close_calls;
}

GatheredRows::GatheredRows(const Batch& batch, const std::vector<Index>& positions)
    : rows_{Matrix(positions.size(), batch.dimension), Vector(positions.size())}, numbers_(positions.size()) {
  for (Index i = 0; i < numbers_.size(); ++i) {
    rows_.points.row(i) = batch.point_matrix().row(positions[i]);
    rows_.weights[i] = batch.weights[positions[i]];
    numbers_[i] = batch.row_number(positions[i]);
  }
}

Batch GatheredRows::batch() const {
  Batch batch = rows_.batch();
  batch.rows = numbers_.data();
  return batch;
}

}  // namespace stot
