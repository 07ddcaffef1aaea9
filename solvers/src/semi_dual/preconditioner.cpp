#include "semi_dual/preconditioner.h"

#include <utility>

namespace stot {

Preconditioner::Preconditioner(std::span<const Sketch* const> sketches, const Vector& fallback,
                               const Penalties& penalties, double epsilon, Device device, Communicator& ranks)
    : ranks_(ranks),
      links_(make_links(device, sketches, fallback.size(), 1 / (1 + epsilon / penalties.source))),
      target_stiffness_(1 + epsilon / penalties.target) {
  const Index m = fallback.size();
  Vector both = links_->column_sums_and_diagonal();
  ranks_.sum(both);
  // A starved target's step is Sinkhorn's own. Its gradient over its tiny column sum would mean nothing.
  constexpr double kLeastShare = 0.25;
  column_sums_ = both.head(m).cwiseMax(kLeastShare * fallback).cwiseMax(std::numeric_limits<double>::min());
  self_links_ = both.tail(m);
}

Vector Preconditioner::times_links(const Vector& vector) const {
  Vector product = links_->times(vector);
  ranks_.sum(product);
  return product;
}

Vector Preconditioner::correction(const Vector& gradient, const Vector& damping) const {
  // Conjugate gradients, preconditioned by the diagonal. The sketch is no more exact than this.
  constexpr double kAccuracy = 0.03;
  constexpr int kMostSteps = 400;
  const Vector diagonal = (target_stiffness_ + damping.array()) * column_sums_.array();
  const Vector inverse = (diagonal - self_links_).cwiseMax(damping.cwiseProduct(column_sums_)).cwiseInverse();
  Vector residual = times_links(gradient.cwiseQuotient(column_sums_) / target_stiffness_);
  Vector solution = Vector::Zero(gradient.size());
  Vector direction = inverse.cwiseProduct(residual);
  double size = residual.dot(direction);
  const double goal = kAccuracy * kAccuracy * size;
  for (int step = 0; step < kMostSteps && size > goal; ++step) {
    const Vector image = diagonal.cwiseProduct(direction) - times_links(direction);
    const double curvature = direction.dot(image);
    if (!(curvature > 0)) break;
    solution += size / curvature * direction;
    residual -= size / curvature * image;
    const double previous = std::exchange(size, residual.dot(inverse.cwiseProduct(residual)));
    direction = inverse.cwiseProduct(residual) + size / previous * direction;
  }
  return solution.allFinite() ? solution : Vector::Zero(gradient.size());
}

}  // namespace stot
