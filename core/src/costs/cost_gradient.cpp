#include "stot/core/cost_gradient.h"

#include <fmt/format.h>

#include "buffer.h"
#include "costs/scalar.h"
#include "cpu/kernels.h"
#include "cpu/slope_kernel.h"
#include "stot/core/error.h"
#include "stot/core/runtime.h"

namespace stot {
namespace {

using RowView = Eigen::Map<const Eigen::RowVectorXd>;

// From the gradient in an embedded point to the gradient in the point.

Eigen::RowVectorXd through_embedding(const scalar::Cosine& /*formula*/, const RowView& point,
                                     const RowView& gradient) {
  const double length = point.blueNorm();
  return (gradient - gradient.dot(point / length) * (point / length)) / length;
}

Eigen::RowVectorXd through_embedding(const scalar::Haversine& /*formula*/, const RowView& point,
                                     const RowView& gradient) {
  constexpr double kRadians = std::numbers::pi / 180;
  const double latitude = point[0] * kRadians;
  const double longitude = point[1] * kRadians;
  const double outward = std::cos(longitude) * gradient[0] + std::sin(longitude) * gradient[1];
  const double eastward = std::cos(longitude) * gradient[1] - std::sin(longitude) * gradient[0];
  return kRadians * Eigen::RowVector2d(std::cos(latitude) * gradient[2] - std::sin(latitude) * outward,
                                       std::cos(latitude) * eastward);
}

/// One thread's way into the slope kernel.
class SlopeMixer {
 public:
  SlopeMixer(const Cost& cost, Index dimension, Index targets)
      : panel_(cpu::best_kernels<double>().panel),
        request_{.formula = cost.formula(),
                 .parameter = cost.parameter(),
                 .power = cost.power(),
                 .dimension = dimension,
                 .count = round_up(targets, panel_)} {
    request_.shares = shares_.fill(request_.count, 0);
    request_.scratch = scratch_.reserve(dimension * panel_);
  }

  double* shares() { return shares_.data(); }
  void mix(const double* row, const double* panels, double* gradient) {
    request_.row = row;
    request_.panels = panels;
    request_.gradient = gradient;
    cpu::mix_slopes(request_);
  }

 private:
  Index panel_;
  cpu::SlopeRequest request_;
  Buffer<double> shares_;
  Buffer<double> scratch_;
};

/// Puts a point in its lane of the slope kernel's panels.
void place_in_panels(const Matrix& points, Index row, Index place, double* panels) {
  const Index panel = cpu::best_kernels<double>().panel;
  double* lane = panels + place / panel * panel * points.cols() + place % panel;
  for (Index k = 0; k < points.cols(); ++k) lane[k * panel] = points(row, k);
}

}  // namespace

struct CostGradient::Panels : Buffer<double> {};

void CostGradient::check(const Cost& cost) {
  if (cost.kind() != Cost::Kind::built_in) {
    throw InputError(fmt::format("gradients need a built-in cost, not '{}'", cost.name()));
  }
}

CostGradient::CostGradient(Cost cost, const Matrix& targets) : cost_(std::move(cost)) {
  check(cost_);
  features_ = scalar::embed_points(cost_, View(targets.data(), targets.rows(), targets.cols()));
}

CostGradient::~CostGradient() = default;

bool CostGradient::is_affine() const {
  bool is_product = false;
  scalar::visit_formula(cost_, [&]<class F>(const F&) { is_product = F::kProduct != 0; });
  return is_product && cost_.power() == 1;
}

Matrix CostGradient::from_averages(const View& rows, const Matrix& averages) const {
  Matrix gradients = scalar::embed_points(cost_, rows);
  std::pair<double, double> factors;
  scalar::visit_formula(cost_, [&]<class F>(const F&) { factors = {2 * F::kSquares, F::kProduct}; });
  gradients = factors.first * gradients - factors.second * averages;
  return pull_back(rows, std::move(gradients));
}

Matrix CostGradient::from_shares(const View& rows, const Matrix& shares) {
  const Index targets = features_.rows();
  if (!panels_) {
    panels_ = std::make_unique<Panels>();
    const Index padded = round_up(targets, cpu::best_kernels<double>().panel);
    panels_->reserve(padded * features_.cols());
    for (Index j = 0; j < padded; ++j)
      place_in_panels(features_, std::min(j, targets - 1), j, panels_->data());
  }
  const Matrix embedded = scalar::embed_points(cost_, rows);
  Matrix gradients(embedded.rows(), embedded.cols());
  const Index task_rows = divide_up(Index{1} << 18, targets * (features_.cols() + 4));
  parallel_for(divide_up(rows.rows(), task_rows), [&](Index task) {
    SlopeMixer mixer(cost_, features_.cols(), targets);
    for (Index i = task * task_rows; i < std::min(rows.rows(), (task + 1) * task_rows); ++i) {
      std::copy_n(shares.row(shares.rows() == 1 ? 0 : i).data(), targets, mixer.shares());
      mixer.mix(embedded.row(i).data(), panels_->data(), gradients.row(i).data());
    }
  });
  return pull_back(rows, std::move(gradients));
}

Matrix CostGradient::from_pairs(const View& rows, const IndexVector& row, const IndexVector& target,
                                const Vector& mass) const {
  const Matrix embedded = scalar::embed_points(cost_, rows);
  Matrix gradients = Matrix::Zero(embedded.rows(), embedded.cols());
  Eigen::RowVectorXd of_pair(embedded.cols());
  SlopeMixer mixer(cost_, features_.cols(), 1);
  Buffer<double> panel;
  panel.fill(features_.cols() * cpu::best_kernels<double>().panel, 0);
  for (Index k = 0; k < mass.size(); ++k) {
    place_in_panels(features_, target[k], 0, panel.data());
    mixer.shares()[0] = mass[k];
    mixer.mix(embedded.row(row[k]).data(), panel.data(), of_pair.data());
    gradients.row(row[k]) += of_pair;
  }
  return pull_back(rows, std::move(gradients));
}

Matrix CostGradient::pull_back(const View& rows, Matrix embedded_gradients) const {
  Matrix gradients;
  scalar::visit_formula(cost_, [&]<class F>(const F& formula) {
    if constexpr (F::kOnSphere) {
      gradients.resize(rows.rows(), rows.cols());
      for (Index i = 0; i < rows.rows(); ++i) {
        gradients.row(i) =
            through_embedding(formula, RowView(rows.row(i).data(), rows.cols()),
                              RowView(embedded_gradients.row(i).data(), embedded_gradients.cols()));
      }
    } else {
      gradients = std::move(embedded_gradients);
    }
  });
  return gradients;
}

}  // namespace stot
