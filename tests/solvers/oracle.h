#pragma once

#include "stot/solvers/solve.h"
#include "support/clouds.h"

namespace stot::testing {

/// A small problem with its cost matrix written out, for checks that share no code with the solvers.
struct DenseProblem {
  Measure source;
  Measure target;
  double epsilon = 0;
  Cost cost;
  Penalties unbalanced;

  Problem problem() const {
    return {make_source(source.points, source.weights), make_source(target.points, target.weights), cost,
            epsilon, unbalanced};
  }

  Matrix costs() const {
    Matrix all(source.size(), target.size());
    for (Index i = 0; i < all.rows(); ++i) {
      for (Index j = 0; j < all.cols(); ++j)
        all(i, j) = cost(source.batch().point(i), target.batch().point(j), source.dimension());
    }
    return all;
  }

  /// -epsilon log sum_j weights_j exp((potential_j - costs_ij) / epsilon), for each row.
  Vector soft_minimum(const Matrix& all, const Vector& potential, const Vector& weights) const {
    Vector result(all.rows());
    for (Index i = 0; i < all.rows(); ++i) {
      double least = std::numeric_limits<double>::infinity();
      for (Index j = 0; j < all.cols(); ++j)
        least = weights[j] > 0 ? std::min(least, all(i, j) - potential[j]) : least;
      double sum = 0;
      for (Index j = 0; j < all.cols(); ++j) {
        if (weights[j] > 0) sum += weights[j] * std::exp((least + potential[j] - all(i, j)) / epsilon);
      }
      result[i] = least - epsilon * std::log(sum);
    }
    return result;
  }

  struct Figures {
    double value = 0;  ///< The primal objective of the plan.
    double semi_dual = 0;
    double transport_cost = 0;
    double marginal_error = 0;
    Vector mass;
  };

  Figures figures_at(const Vector& potential) const {
    const Matrix all = costs();
    const Vector transform = soft_minimum(all, potential, target.weights) / (1 + epsilon / unbalanced.source);
    Figures at{.semi_dual = source.weights.dot(transform) + target.weights.dot(potential),
               .mass = Vector::Zero(all.cols())};
    Vector row_mass = Vector::Zero(all.rows());
    for (Index i = 0; i < all.rows(); ++i) {
      for (Index j = 0; j < all.cols(); ++j) {
        const double product = source.weights[i] * target.weights[j];
        if (product == 0) continue;
        const double exponent = (transform[i] + potential[j] - all(i, j)) / epsilon;
        const double mass = product * std::exp(exponent);
        at.transport_cost += mass * all(i, j);
        at.value += mass * all(i, j) + epsilon * (mass * exponent - mass + product);
        at.mass[j] += mass;
        row_mass[i] += mass;
      }
    }
    const auto penalty = [](double strength, const Vector& mass, const Vector& weights) {
      return std::isinf(strength) ? 0
                                  : strength * (mass.array() * (mass.array() / weights.array()).log() -
                                                mass.array() + weights.array())
                                                   .sum();
    };
    at.value += penalty(unbalanced.source, row_mass, source.weights) +
                penalty(unbalanced.target, at.mass, target.weights);
    at.marginal_error = (at.mass - target.weights).lpNorm<1>();
    return at;
  }

  /// Plain Sinkhorn iterations, to rounding level.
  Figures optimum() const {
    const Matrix all = costs();
    const Matrix transposed = all.transpose();
    Vector potential = Vector::Zero(target.size());
    for (double change = 1; change > 1e-12 * epsilon;) {
      const Vector transform =
          soft_minimum(all, potential, target.weights) / (1 + epsilon / unbalanced.source);
      const Vector next =
          soft_minimum(transposed, transform, source.weights) / (1 + epsilon / unbalanced.target);
      change = (next - potential).lpNorm<Eigen::Infinity>();
      potential = next;
    }
    return figures_at(potential);
  }
};

/// Two Gaussian clouds, a little apart, with log-normal weights.
inline DenseProblem gaussian_problem(Index n, Index m, Index dimension, double epsilon, std::uint64_t seed,
                                     double sigma = 0.5) {
  DenseProblem dense{normal_measure(n, dimension, 2 * seed, sigma),
                     normal_measure(m, dimension, 2 * seed + 1, sigma), epsilon};
  dense.target.points.array() += 0.5;
  return dense;
}

}  // namespace stot::testing
