// The cloud that a SemiDual holds, and potentials between it and the user's target.

#include "semi_dual/semi_dual.h"
#include "stot/core/pipeline.h"

namespace stot {
namespace {

/// Some columns of a cost matrix.
class ColumnsOfCosts final : public Source {
 public:
  ColumnsOfCosts(SourcePtr costs, std::vector<Index> columns)
      : costs_(std::move(costs)), columns_(std::move(columns)), info_(costs_->info()) {
    info_.dimension = std::ssize(columns_);
  }

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override {
    const Index step = default_batch_rows(costs_->info().dimension);
    for (Index done = 0; done < rows.count; done += step) {
      Matrix whole(std::min(step, rows.count - done), costs_->info().dimension);
      costs_->read({rows.first + done, whole.rows()}, whole.data());
      Eigen::Map<Matrix>(points + done * info_.dimension, whole.rows(), info_.dimension) =
          whole(Eigen::all, columns_);
    }
  }
  void read_weights(RowRange rows, double* weights) const override { costs_->read_weights(rows, weights); }

 private:
  SourcePtr costs_;
  std::vector<Index> columns_;
  SourceInfo info_;
};

}  // namespace

void SemiDual::load_target() {
  const Index m = held_.survey.rows;
  const Index dimension = held_.source->info().dimension;
  const Index row_dimension = rows_.source->info().dimension;
  batch_rows_ = default_batch_rows(row_dimension, m);
  constexpr Index kVectorsPerTarget = 32;
  constexpr Index kVectorsPerSwappedRow = 5;
  const Index doubles =
      m * (dimension + kVectorsPerTarget) + (swapped_ ? kVectorsPerSwappedRow * rows_.survey.rows : 0);
  task_.memory.require(
      doubles * Index{sizeof(double)} + backend_bytes(m, dimension) +
          stream_bytes(std::min(batch_rows_, row_count().value_or(batch_rows_)), row_dimension),
      "the cloud in memory and the batches of the other");
  target_ = load_measure(held_, runtime_);
  if (weights().minCoeff() > 0) return;

  for (Index j = 0; j < m; ++j) (weights()[j] > 0 ? kept_ : empty_).push_back(j);
  empty_points_ = target_.points(empty_, Eigen::all);
  target_ = {target_.points(kept_, Eigen::all), target_.weights(kept_)};
  if (task_.problem.cost.kind() == Cost::Kind::matrix)
    rows_.source = std::make_shared<ColumnsOfCosts>(rows_.source, kept_);
}

void SemiDual::enlarge_batches() {
  constexpr Index kVectorsPerRow = 4;
  const Index dimension = rows_.source->info().dimension;
  const auto bytes = [&](Index rows) {
    return stream_bytes(rows, dimension) + kVectorsPerRow * rows * Index{sizeof(double)};
  };
  Index rows = backend_->preferred_batch_rows();
  rows = std::min(rows, row_count().value_or(rows));
  while (rows > batch_rows_ && bytes(rows) > task_.memory.left() / 2) rows /= 2;
  if (rows > batch_rows_ && task_.memory.try_reserve(bytes(rows))) batch_rows_ = rows;
}

Vector SemiDual::from_user(const Vector& potential) {
  if (!swapped_) return kept_.empty() ? potential : Vector(potential(kept_));
  // The c-transform of the given potential, gathered batch by batch.
  Vector least = Vector::Constant(target_.size(), std::numeric_limits<double>::infinity());
  Vector sum = Vector::Zero(target_.size());
  Vector part(target_.size());
  stream({}, [&](const Batch& batch) {
    const double weight = batch.weight_vector().sum();
    if (weight == 0) return;
    const Measure rows{batch.point_matrix(), batch.weight_vector() / weight};
    const auto reverse = make_backend(runtime_.device, rows, task_.problem.cost);
    reverse->set_potential(potential.segment(first_own_row() + batch.first_row, batch.size), epsilon());
    reverse->sweep(target_.batch(), {.transform = part.data()});
    const Vector lower = least.cwiseMin(part);
    sum = sum.array() * ((lower - least).array() / epsilon()).exp() +
          weight * ((lower - part).array() / epsilon()).exp();
    least = lower;
  });
  const std::vector<double> all = ranks().gather(std::span(least.data(), least.size()));
  const Vector lowest =
      Eigen::Map<const Matrix>(all.data(), ranks().size(), least.size()).colwise().minCoeff();
  sum.array() *= ((lowest - least).array() / epsilon()).exp();
  ranks().sum(sum);
  return lowest.array() - epsilon() * sum.array().log();
}

Vector SemiDual::to_user(const Vector& potential, const Vector& transforms, bool may_work) {
  if (swapped_) {
    if (transforms.size() == 0 && !may_work) return Vector::Zero(*row_count());
    Vector whole = transforms.size() > 0 ? transforms : sweep(potential, epsilon()).transforms;
    ranks().complete(whole.data(), whole.size());
    return whole;
  }
  if (kept_.empty()) return potential;
  Vector whole = Vector::Zero(held_.survey.rows);
  whole(kept_) = potential;
  if (may_work) whole(empty_) = extend_to_empty_targets(potential);
  return whole;
}

Vector SemiDual::extend_to_empty_targets(const Vector& potential) {
  constexpr Index kMostPairs = Index{1} << 20;
  const Index count =
      std::max<Index>(1, kMostPairs / (held_.survey.rows + task_.source.source->info().dimension));
  RowSample own = sample_own_rows(task_.source, count, key("empty targets"), runtime_);
  const Measure rows = gather_sample(own, ranks()).measure;
  const Index z = std::ssize(empty_);
  Matrix costs(rows.size(), z);
  if (task_.problem.cost.kind() == Cost::Kind::matrix) {
    costs = rows.points(Eigen::all, empty_);
    own.measure.points = own.measure.points(Eigen::all, kept_).eval();
  } else {
    const Measure empty{empty_points_, Vector::Constant(z, 1.0 / z)};
    make_backend(runtime_.device, empty, task_.problem.cost)->costs(rows.batch(), costs.data());
  }
  std::vector<double> known(own.rows.size());
  backend_->set_potential(potential, epsilon());
  if (!known.empty())
    backend_->sweep(numbered_from(first_own_row(), own.batch()), {.transform = known.data()});
  known = ranks().gather(known);
  const Vector transforms =
      Eigen::Map<const Vector>(known.data(), rows.size()) / (1 + epsilon() / penalties().source);

  Vector extended(z);
  for (Index j = 0; j < z; ++j) {
    const Eigen::ArrayXd reduced =
        (rows.weights.array() > 0).select(costs.col(j) - transforms, std::numeric_limits<double>::max());
    extended[j] = reduced.minCoeff();
    if (epsilon() > 0)
      extended[j] -=
          epsilon() * std::log((rows.weights.array() * ((extended[j] - reduced) / epsilon()).exp()).sum());
  }
  return extended / (1 + epsilon() / penalties().target);
}

}  // namespace stot
