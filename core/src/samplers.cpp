#include "stot/core/samplers.h"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <functional>

#include "stot/core/error.h"
#include "stot/core/random.h"
#include "stot/core/runtime.h"

namespace stot {
namespace {

/// Draws rows in blocks, each from an engine of its own, so that any range can be read by itself.
class Sampler final : public Source {
 public:
  using DrawRow = std::function<void(Random&, std::span<double>)>;

  Sampler(std::string name, Index dimension, std::uint64_t seed, DrawRow draw)
      : info_{.name = std::move(name), .dimension = dimension},
        key_(stream_key(seed, "sampler")),
        draw_(std::move(draw)) {
    if (dimension < 1) throw InputError(fmt::format("{} needs a dimension of at least 1", info_.name));
    while (block_rows_ > 1 && block_rows_ * dimension > kBlockValues) block_rows_ /= 2;
  }

  const SourceInfo& info() const override { return info_; }

  void read(RowRange rows, double* points) const override {
    // A GPU takes large batches, and would wait for the first of them.
    constexpr Index kBlocksPerTask = 16;
    const Index task_rows = kBlocksPerTask * block_rows_;
    const Index end = rows.first + rows.count;
    const Index first_task = rows.first / task_rows;
    parallel_for(divide_up(end, task_rows) - first_task, [&](Index task) {
      const Index first = std::max(rows.first, (first_task + task) * task_rows);
      draw_range(first, std::min(end, (first_task + task + 1) * task_rows),
                 points + (first - rows.first) * info_.dimension);
    });
  }

 private:
  void draw_range(Index first, Index end, double* points) const {
    const Index dimension = info_.dimension;
    for (Index start = first / block_rows_ * block_rows_; start < end; start += block_rows_) {
      Random random(key_, start / block_rows_);
      for (Index row = start; row < std::min(end, start + block_rows_); ++row) {
        // Rows before the range are drawn too, into the place that its first row then takes.
        draw_(random, std::span(points + std::max<Index>(row - first, 0) * dimension, dimension));
      }
    }
  }

  static constexpr Index kBlockValues = 4096;

  SourceInfo info_;
  std::uint64_t key_;
  DrawRow draw_;
  Index block_rows_ = 1024;
};

class RowsOfSource final : public Source {
 public:
  RowsOfSource(SourcePtr source, RowRange rows)
      : source_(std::move(source)), first_(rows.first), info_(source_->info()) {
    if (rows.first < 0 || rows.count < 0 || (info_.rows && rows.first + rows.count > *info_.rows)) {
      throw InputError(fmt::format("{} has no rows {}:{}", info_.name, rows.first, rows.first + rows.count));
    }
    info_.rows = rows.count;
  }

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override {
    source_->read({first_ + rows.first, rows.count}, points);
  }
  void read_weights(RowRange rows, double* weights) const override {
    source_->read_weights({first_ + rows.first, rows.count}, weights);
  }
  std::string describe_row(Index row) const override { return source_->describe_row(first_ + row); }

 private:
  SourcePtr source_;
  Index first_;
  SourceInfo info_;
};

/// R with R R^T = covariance, or nothing for the identity.
Matrix covariance_factor(const Gaussian& component, Index dimension) {
  const Matrix& covariance = component.covariance;
  if (component.mean.size() != dimension ||
      (covariance.size() > 0 && (covariance.rows() != dimension || covariance.cols() != dimension))) {
    throw InputError("the means and covariances of a mixture differ in dimension");
  }
  if (covariance.size() == 0) return {};
  const Eigen::LDLT<Matrix> ldlt(covariance);
  const Matrix lower = ldlt.matrixL();
  Matrix factor = ldlt.transpositionsP().transpose() *
                  Matrix(lower * ldlt.vectorD().cwiseMax(0).cwiseSqrt().asDiagonal());
  constexpr double kRounding = 1e-8;
  if (!((factor.lazyProduct(factor.transpose()) - covariance).norm() <= kRounding * covariance.norm())) {
    throw InputError("a covariance of the mixture is not symmetric and positive semi-definite");
  }
  return factor;
}

}  // namespace

SourcePtr gaussian_sampler(Index dimension, std::uint64_t seed) {
  return std::make_shared<Sampler>("@gaussian", dimension, seed,
                                   [](Random& random, std::span<double> row) { random.fill_normal(row); });
}

SourcePtr uniform_sampler(Index dimension, std::uint64_t seed) {
  return std::make_shared<Sampler>("@uniform", dimension, seed,
                                   [](Random& random, std::span<double> row) { random.fill_uniform(row); });
}

SourcePtr mixture_sampler(const std::vector<Gaussian>& components, std::uint64_t seed) {
  std::vector<double> cumulated;
  std::vector<Matrix> factors;
  for (const Gaussian& component : components) {
    if (!(component.weight >= 0) || std::isinf(component.weight)) {
      throw InputError("a mixture's weights must be finite and not negative");
    }
    cumulated.push_back(component.weight + (cumulated.empty() ? 0 : cumulated.back()));
    factors.push_back(covariance_factor(component, components.front().mean.size()));
  }
  if (cumulated.empty() || cumulated.back() == 0) throw InputError("a mixture needs a component with weight");

  const auto draw = [=](Random& random, std::span<double> row) {
    const auto chosen =
        std::upper_bound(cumulated.begin(), cumulated.end() - 1, random.uniform() * cumulated.back()) -
        cumulated.begin();
    random.fill_normal(row);
    Eigen::Map<Vector> point(row.data(), std::ssize(row));
    if (factors[chosen].size() > 0) point = Vector(factors[chosen].lazyProduct(point));
    point += components[chosen].mean;
  };
  return std::make_shared<Sampler>("the Gaussian mixture", components.front().mean.size(), seed, draw);
}

SourcePtr take_rows(SourcePtr source, RowRange rows) {
  return std::make_shared<RowsOfSource>(std::move(source), rows);
}

}  // namespace stot
