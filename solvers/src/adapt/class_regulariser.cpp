#include "adapt/class_regulariser.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "apply/extra_passes.h"
#include "apply/mover.h"

namespace stot {
namespace {

std::vector<Index> order_by_label(const IndexVector& labels) {
  std::vector<Index> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return labels[i] < labels[j]; });
  return order;
}

/// Majorises the entropy by its tangent, which lowers a class's cost at a target by the log of its share
/// there, and takes one Sinkhorn step per tangent.
class ClassIteration {
 public:
  ClassIteration(const Adaptation& adaptation, const RowsByClass& rows, Sweeper& sweeper, double strength,
                 double allowed_error)
      : problem_(adaptation.problem),
        rows_(rows),
        sweeper_(sweeper),
        strength_(strength),
        allowed_error_(allowed_error),
        potential_(adaptation.result.potential),
        log_shares_(Matrix::Zero(adaptation.source_labels.maxCoeff() + 1, potential_.size())) {}

  /// One pass. Returns the mass that the step moves, which is at least the marginal error.
  double step();
  double marginal_error() const { return marginal_error_; }
  const Vector& potential() const { return potential_; }
  Matrix class_potentials() const {
    return (strength_ * problem_.epsilon * log_shares_).rowwise() + potential_.transpose();
  }

 private:
  Matrix class_masses();

  const Problem& problem_;
  const RowsByClass& rows_;
  Sweeper& sweeper_;
  double strength_;
  double allowed_error_;
  Vector potential_;
  Matrix log_shares_;
  double marginal_error_ = 0;
};

Matrix ClassIteration::class_masses() {
  const Matrix potentials = class_potentials();
  Matrix masses = Matrix::Zero(potentials.rows(), potentials.cols());
  for (Index label = 0; label < masses.rows(); ++label) {
    sweeper_.set_potential(potentials.row(label), problem_.epsilon, allowed_error_);
    sweeper_.sweep(rows_.of_class(label), {.mass = masses.row(label).data(),
                                           .softness = problem_.unbalanced.source + problem_.epsilon});
  }
  return masses;
}

double ClassIteration::step() {
  // A share this small moves no point, and stays within float32's range.
  constexpr double kLeastShare = 1e-9;
  const Matrix masses = class_masses();
  const Vector& weights = sweeper_.target().weights;
  const double epsilon = problem_.epsilon;
  double share_error = 0;
  marginal_error_ = 0;
  for (Index j = 0; j < weights.size(); ++j) {
    if (weights[j] == 0) continue;
    const double wanted = weights[j] * std::exp(-potential_[j] / problem_.unbalanced.target);
    const double mass = std::max(masses.col(j).sum(), kLeastShare * wanted);
    marginal_error_ += std::abs(wanted - mass);
    double growth = 0;  // Of the target's mass, under the new tangent.
    for (Index label = 0; label < masses.rows(); ++label) {
      const double share = std::max(masses(label, j) / mass, kLeastShare);
      const double change = std::log(share) - std::exchange(log_shares_(label, j), std::log(share));
      growth += share * std::exp(strength_ * change);
      share_error += masses(label, j) * std::abs(change);
    }
    potential_[j] +=
        damping(problem_.unbalanced.target, epsilon) * epsilon * std::log(wanted / (mass * growth));
  }
  return marginal_error_ + strength_ * share_error;
}

}  // namespace

RowsByClass::RowsByClass(const Batch& rows, const IndexVector& labels, Index classes)
    : order_(order_by_label(labels)), starts_(classes + 1), sorted_(rows, order_) {
  for (const Index label : labels) ++starts_[label + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

Batch RowsByClass::of_class(Index label) const {
  return sorted_.batch().slice({starts_[label], starts_[label + 1] - starts_[label]});
}

Matrix RowsByClass::map(Sweeper& sweeper, const Matrix& class_potentials, double epsilon) const {
  const Matrix& targets = sweeper.target().points;
  Matrix mapped(order_.size(), targets.cols());
  for (Index label = 0; label < class_potentials.rows(); ++label) {
    sweeper.set_potential(class_potentials.row(label), epsilon, kShareAccuracy * epsilon);
    const Matrix part = sweeper.averages(of_class(label), targets);
    for (Index i = 0; i < part.rows(); ++i) mapped.row(order_[starts_[label] + i]) = part.row(i);
  }
  return mapped;
}

void regularise_by_class(Adaptation& adaptation, const Measure& source, Sweeper& sweeper,
                         const AdaptOptions& options, MemoryBudget& budget) {
  constexpr int kMostPassesWithoutProgress = 200;
  constexpr Index kTables = 4;
  const Index classes = adaptation.source_labels.maxCoeff() + 1;
  budget.require((kTables * classes * sweeper.target().size() + source.points.size()) * Index{sizeof(double)},
                 "class regularisation");
  const RowsByClass rows(source.batch(), adaptation.source_labels, classes);
  const double epsilon = adaptation.problem.epsilon;
  const double tolerance = options.solver.tolerance.value_or(1e-3);
  const double allowed_error = std::min(tolerance, kShareAccuracy) * epsilon;
  sweeper.set_potential(adaptation.result.potential, epsilon, allowed_error);
  sweeper.expect_passes(source.size(), budget);
  ClassIteration iteration(adaptation, rows, sweeper, options.class_regularisation, allowed_error);

  // The bounds and the value were those of the problem without the regulariser.
  Result& result = adaptation.result;
  result.value = result.transport_cost = result.lower_bound = result.upper_bound = std::nullopt;
  ExtraPasses passes(options.solver, result, source.size());
  double least_error = std::numeric_limits<double>::infinity();
  adaptation.class_potentials = iteration.class_potentials();
  std::optional<StopReason> stop = passes.spent();
  for (int idle_passes = 0; !stop;) {
    adaptation.class_potentials = iteration.class_potentials();
    result.potential = iteration.potential();
    const double error = iteration.step();
    result.marginal_error = iteration.marginal_error();
    passes.charge();
    idle_passes = error < 0.99 * least_error ? 0 : idle_passes + 1;
    if (idle_passes == 0) least_error = error;
    stop = error <= tolerance ? StopReason::converged : passes.spent();
    if (!stop && idle_passes == kMostPassesWithoutProgress) stop = StopReason::stalled;
  }
  result.stop_reason = *stop;
  adaptation.mapped_source = rows.map(sweeper, adaptation.class_potentials, epsilon);
}

}  // namespace stot
