#include "stot/core/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "stot/core/error.h"
#include "stot/core/problem.h"

namespace stot {
namespace {

template <class T>
class ArraySource final : public Source {
 public:
  ArraySource(const T* points, Index rows, Index dimension, Vector weights, std::string&& name,
              std::shared_ptr<const void> owner)
      : points_(points),
        weights_(std::move(weights)),
        owner_(std::move(owner)),
        info_{
            .name = std::move(name),
            .rows = rows,
            .dimension = dimension,
            .weighted = weights_.size() > 0,
            .fits_float32 = std::is_same_v<T, float>,
            .in_memory = true,
            .resident_bytes = rows * dimension * Index{sizeof(T)} + weights_.size() * Index{sizeof(double)}} {
    if (info_.weighted && weights_.size() != rows) {
      throw InputError(fmt::format("{} has {} weights for {} points", info_.name, weights_.size(), rows));
    }
  }

  const SourceInfo& info() const override { return info_; }

  void read(RowRange rows, double* points) const override {
    std::copy_n(points_ + rows.first * info_.dimension, rows.count * info_.dimension, points);
  }

  void read_weights(RowRange rows, double* weights) const override {
    if (!info_.weighted) return Source::read_weights(rows, weights);
    std::copy_n(weights_.data() + rows.first, rows.count, weights);
  }

 private:
  const T* points_;
  Vector weights_;
  std::shared_ptr<const void> owner_;
  SourceInfo info_;
};

template <class Points>
SourcePtr make_owning_source(Points points, Vector weights, std::string name) {
  const auto owner = std::make_shared<const Points>(std::move(points));
  return view_source(owner->data(), owner->rows(), owner->cols(), std::move(weights), std::move(name), owner);
}

}  // namespace

void Source::read_weights(RowRange rows, double* weights) const { std::fill_n(weights, rows.count, 1.0); }

std::string Source::describe_row(Index row) const { return fmt::format("row {} (counting from 0)", row); }

SourcePtr make_source(Matrix points, Vector weights, std::string name) {
  return make_owning_source(std::move(points), std::move(weights), std::move(name));
}

SourcePtr make_float_source(FloatMatrix points, Vector weights, std::string name) {
  return make_owning_source(std::move(points), std::move(weights), std::move(name));
}

SourcePtr view_source(const double* points, Index rows, Index dimension, Vector weights, std::string name,
                      std::shared_ptr<const void> owner) {
  return std::make_shared<ArraySource<double>>(points, rows, dimension, std::move(weights), std::move(name),
                                               std::move(owner));
}

SourcePtr view_source(const float* points, Index rows, Index dimension, Vector weights, std::string name,
                      std::shared_ptr<const void> owner) {
  return std::make_shared<ArraySource<float>>(points, rows, dimension, std::move(weights), std::move(name),
                                              std::move(owner));
}

Problem cost_matrix_problem(SourcePtr costs, Vector target_weights, double epsilon) {
  const SourceInfo& info = costs->info();
  SourcePtr target = make_source(Matrix(info.dimension, 0), std::move(target_weights),
                                 fmt::format("the target (the columns of {})", info.name));
  return {
      .source = std::move(costs), .target = std::move(target), .cost = Cost::matrix(), .epsilon = epsilon};
}

}  // namespace stot
