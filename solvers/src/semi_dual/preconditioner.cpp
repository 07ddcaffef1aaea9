#include "semi_dual/preconditioner.h"

#include <utility>

#include "stot/core/runtime.h"

namespace stot {
namespace {

std::span<const Sketch::Entry> sketch_row(const Sketch& sketch, Index row) {
  const Index first = row > 0 ? sketch.row_ends[row - 1] : 0;
  return {sketch.entries.data() + first, sketch.entries.data() + sketch.row_ends[row]};
}

}  // namespace

Preconditioner::Preconditioner(std::span<const Sketch* const> sketches, const Vector& fallback,
                               const Penalties& penalties, double epsilon, Communicator& ranks)
    : ranks_(ranks),
      link_factor_(1 / (1 + epsilon / penalties.source)),
      target_stiffness_(1 + epsilon / penalties.target) {
  const Index m = fallback.size();
  Index entries = 0;
  for (const Sketch* sketch : sketches) entries += std::ssize(sketch->entries);
  // The cut depends on the sketch alone, so that the sums do not depend on the number of threads.
  constexpr Index kMostParts = 8;
  const Index part_entries = std::max({Index{1} << 15, 4 * m, entries / kMostParts});
  for (const Sketch* sketch : sketches) {
    const Index rows = std::ssize(sketch->row_ends);
    const Index pieces = std::max<Index>(1, std::ssize(sketch->entries) / part_entries);
    const Index even_pieces = pieces > 1 ? pieces / 2 * 2 : 1;
    for (Index piece = 0; piece < even_pieces; ++piece) {
      parts_.push_back({sketch, rows * piece / even_pieces, rows * (piece + 1) / even_pieces});
    }
  }
  partial_sums_.resize(parts_.size());

  const Vector both = sum_over_parts(2 * m, [&](Index index, double* out) {
    Part& part = parts_[index];
    for (Index row = part.first_row; row < part.end_row; ++row) {
      double sum = 0;
      for (const auto& entry : sketch_row(*part.sketch, row)) sum += entry.share;
      const double weight = part.sketch->row_weights[row];
      const double factor = sum > 0 ? link_factor_ * weight / sum : 0;
      part.row_factors.push_back(factor);
      for (const auto& entry : sketch_row(*part.sketch, row)) {
        out[2 * Index{entry.target}] += weight * entry.share;
        out[2 * Index{entry.target} + 1] += factor * entry.share * entry.share;
      }
    }
  });
  column_sums_.resize(m);
  self_links_.resize(m);
  for (Index j = 0; j < m; ++j) {
    // A starved target's step is Sinkhorn's own. Its gradient over its tiny column sum would mean nothing.
    constexpr double kLeastShare = 0.25;
    column_sums_[j] = std::max({both[2 * j], kLeastShare * fallback[j], std::numeric_limits<double>::min()});
    self_links_[j] = both[2 * j + 1];
  }
}

template <class Add>
Vector Preconditioner::sum_over_parts(Index size, Add add) const {
  parallel_for(std::ssize(parts_), [&](Index index) {
    partial_sums_[index].setZero(size);
    add(index, partial_sums_[index].data());
  });
  Vector sum = partial_sums_[0];
  for (size_t index = 1; index < parts_.size(); ++index) sum += partial_sums_[index];
  ranks_.sum(sum);
  return sum;
}

Vector Preconditioner::times_links(const Vector& vector) const {
  return sum_over_parts(vector.size(), [&](Index index, double* __restrict out) {
    const Part& part = parts_[index];
    const double* in = vector.data();
    for (Index row = part.first_row; row < part.end_row; ++row) {
      const auto entries = sketch_row(*part.sketch, row);
      double sum = 0;
      for (const auto& entry : entries) sum += entry.share * in[entry.target];
      sum *= part.row_factors[row - part.first_row];
      for (const auto& entry : entries) out[entry.target] += entry.share * sum;
    }
  });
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
