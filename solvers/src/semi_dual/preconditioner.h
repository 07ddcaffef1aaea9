#pragma once

#include <span>

#include "stot/core/communicator.h"
#include "stot/core/links.h"
#include "stot/core/problem.h"

namespace stot {

/// The semi-dual's Hessian, as sketches of the plan see it. Times epsilon it is a graph Laplacian on the
/// targets, diag(c) - W, where c holds the sketch's column sums and W = A^T diag(1 / row sums) A.
class Preconditioner {
 public:
  /// The sketches together cover the source once, and must outlive this. A target that they miss gets
  /// the column sum `fallback`. Each of the `ranks` has the sketches of its own rows, and all calls are
  /// collective: a product with W is summed over them.
  Preconditioner(std::span<const Sketch* const> sketches, const Vector& fallback, const Penalties& penalties,
                 double epsilon, Device device, Communicator& ranks);

  /// How far, in units of epsilon, a correction can be trusted until steps show otherwise.
  static constexpr double kRadius = 8;
  /// A damping that lets a direction without curvature move about `radius` at this marginal error.
  static double damping(double error, double radius = kRadius) {
    return std::max(0.8 * error / radius, 1e-13);
  }

  /// What Newton's step adds to Sinkhorn's, in units of epsilon: the solution d of
  ///
  ///     ((1 + damping) diag(c) - W) d = W (gradient / c).
  ///
  /// Split this way, the Hessian's diagonal stays exact, and the sketch's noise touches only d.
  Vector correction(const Vector& gradient, const Vector& damping) const;
  Vector correction(const Vector& gradient, double damping) const {
    return correction(gradient, Vector::Constant(gradient.size(), damping));
  }

 private:
  Vector times_links(const Vector& vector) const;

  Communicator& ranks_;
  std::unique_ptr<Links> links_;
  Vector column_sums_;
  Vector self_links_;  ///< The diagonal of W.
  double target_stiffness_;
};

}  // namespace stot
