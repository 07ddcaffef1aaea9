#include <fmt/format.h>

#include <Eigen/Eigenvalues>
#include <cmath>

#include "distance/parts.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/product.h"

namespace stot {
namespace {

/// A Gaussian with the covariance factor factor^T.
struct GaussianFit {
  Vector mean;
  Matrix factor;
};

/// Weighted sums of (x - shift, 1) (x - shift, 1)^T in one reading. The shift, which is the first rows' mean,
/// keeps the digits of clouds far from the origin.
class MomentSums {
 public:
  MomentSums(const Source& source, std::string_view role, MemoryBudget& budget)
      : source_(source), role_(role), dimension_(source.info().dimension) {
    const Index side = dimension_ + 1;
    const Index stripes = std::clamp<Index>(kStripeValues / (side * side), 1, kMostStripes);
    budget.require((stripes + 3) * side * side * Index{sizeof(double)},
                   "the covariance of " + source.info().name);
    stripes_.assign(stripes, Matrix::Zero(side, side));
  }

  void add(const Batch& batch);
  /// The lower triangle.
  Matrix total() const;
  const Eigen::RowVectorXd& shift() const { return shift_; }

 private:
  static constexpr Index kMostStripes = 16;
  static constexpr Index kStripeValues = Index{1} << 18;
  static constexpr Index kRowsAtOnce = 256;

  void add_to_stripe(const Batch& rows, Matrix& scaled, Matrix& stripe) const;

  const Source& source_;
  std::string_view role_;
  Index dimension_;
  Eigen::RowVectorXd shift_;
  std::vector<Matrix> stripes_;
};

void MomentSums::add(const Batch& batch) {
  check_batch(batch, source_, Cost(), role_);
  if (shift_.size() == 0) {
    const double mass = batch.weight_vector().sum();
    if (mass == 0) return;
    shift_ = (batch.weight_vector() / mass).transpose() * batch.point_matrix();
  }
  const Index stripes = std::ssize(stripes_);
  parallel_for(stripes, [&](Index stripe) {
    Matrix scaled;
    for (Index first = stripe * kRowsAtOnce; first < batch.size; first += stripes * kRowsAtOnce) {
      add_to_stripe(batch.slice({first, std::min(kRowsAtOnce, batch.size - first)}), scaled,
                    stripes_[stripe]);
    }
  });
}

void MomentSums::add_to_stripe(const Batch& rows, Matrix& scaled, Matrix& stripe) const {
  scaled.resize(rows.size, dimension_ + 1);
  for (Index i = 0; i < rows.size; ++i) {
    const double scale = std::sqrt(rows.weights[i]);
    scaled.row(i).head(dimension_) = scale * (rows.point_matrix().row(i) - shift_);
    scaled(i, dimension_) = scale;
  }
  add_transposed_product(scaled, scaled, stripe, Triangle::lower);
}

Matrix MomentSums::total() const {
  Matrix sum = stripes_[0];
  for (size_t stripe = 1; stripe < stripes_.size(); ++stripe) sum += stripes_[stripe];
  return sum;
}

/// Cholesky with pivoting, which stops at the numerical rank. Eigen's pivots on the original diagonal.
Matrix covariance_factor(const Matrix& covariance, const Runtime& runtime) {
  const Index dimension = covariance.rows();
  const Vector noise = 4 * dimension * std::numeric_limits<double>::epsilon() * covariance.diagonal();
  Vector left = covariance.diagonal();
  Matrix columns(dimension, dimension);
  Index rank = 0;
  for (Index pivot = 0; rank < dimension; ++rank) {
    runtime.check_cancelled();
    left = (left.array() > noise.array()).select(left, 0);
    const double variance = left.maxCoeff(&pivot);
    if (variance <= 0) break;
    const Vector known = columns.col(pivot).head(rank);
    const Vector column = covariance.row(pivot).transpose() - columns.topRows(rank).transpose() * known;
    columns.row(rank) = (left.array() > 0).select(column / std::sqrt(variance), 0);
    left -= columns.row(rank).cwiseAbs2();
    left[pivot] = 0;
  }
  return columns.topRows(rank).transpose();
}

GaussianFit fit_gaussian(const SourcePtr& source, std::string_view role, const DistanceOptions& options,
                         MemoryBudget& budget) {
  const Runtime& runtime = options.solver.runtime;
  const SourceInfo& info = source->info();
  const Index dimension = info.dimension;
  if (!info.rows || (*info.rows <= dimension && options.smooth == 0)) {
    // With few rows, they are themselves the smaller factor.
    const Cloud cloud = load_cloud(source, Cost(), role, runtime, budget);
    const Vector mean = mean_point(cloud);
    return {mean, (cloud.points.transpose().colwise() - mean) * cloud.weights.cwiseSqrt().asDiagonal()};
  }
  MomentSums sums(*source, role, budget);
  stream_rows(*source, {}, runtime, [&](const Batch& batch) { sums.add(batch); });
  const Matrix moments = sums.total().selfadjointView<Eigen::Lower>();
  const double mass = moments(dimension, dimension);
  if (mass == 0) check_source(source, Cost(), role, runtime);
  const Vector offset = moments.row(dimension).head(dimension) / mass;
  Matrix covariance = moments.topLeftCorner(dimension, dimension) / mass - offset * offset.transpose();
  if (!covariance.allFinite()) throw InputError(fmt::format("the covariance of {} overflows", info.name));
  covariance.diagonal().array() += options.smooth * options.smooth;
  return {sums.shift().transpose() + offset, covariance_factor(covariance, runtime)};
}

/// The sum of the singular values, by Golub and Kahan's reduction. The eigenvalues of the matrix's square
/// would lose half the digits of the small ones.
double nuclear_norm(Matrix matrix, const Runtime& runtime) {
  if (matrix.size() == 0 || matrix.isZero(0)) return 0;
  if (matrix.rows() < matrix.cols()) matrix.transposeInPlace();
  const double scale = matrix.cwiseAbs().maxCoeff();
  matrix /= scale;
  const Index rank = matrix.cols();
  Vector beside_diagonal(2 * rank - 1);
  Vector essential;
  Vector workspace(matrix.rows());
  double tau = 0;
  for (Index k = 0; k < rank; ++k) {
    runtime.check_cancelled();
    auto rest = matrix.bottomRightCorner(matrix.rows() - k, rank - k - 1);
    essential.resize(rest.rows() - 1);
    matrix.col(k).tail(rest.rows()).makeHouseholder(essential, tau, beside_diagonal[2 * k]);
    if (rest.cols() == 0) break;
    rest.applyHouseholderOnTheLeft(essential, tau, workspace.data());
    essential.resize(rest.cols() - 1);
    rest.row(0).transpose().makeHouseholder(essential, tau, beside_diagonal[2 * k + 1]);
    rest.bottomRows(rest.rows() - 1).applyHouseholderOnTheRight(essential, tau, workspace.data());
  }
  // This tridiagonal matrix's eigenvalues are the singular values and their negatives.
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(Vector::Zero(2 * rank), beside_diagonal, Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) throw std::runtime_error("the singular values did not converge");
  return scale * solver.eigenvalues().cwiseAbs().sum() / 2;
}

}  // namespace

Distance squared_bures(const SourcePtr& x, const SourcePtr& y, const DistanceOptions& options) {
  MemoryBudget budget(options.solver.runtime.memory);
  const GaussianFit first = fit_gaussian(x, "source", options, budget);
  const GaussianFit second = fit_gaussian(y, "target", options, budget);
  const double between_means = (first.mean - second.mean).squaredNorm();
  if (first.factor.cols() == second.factor.cols() && first.factor == second.factor)
    return {.value = between_means};
  Matrix cross = Matrix::Zero(first.factor.cols(), second.factor.cols());
  add_transposed_product(first.factor, second.factor, cross);
  const double between_shapes = first.factor.squaredNorm() + second.factor.squaredNorm() -
                                2 * nuclear_norm(std::move(cross), options.solver.runtime);
  return {.value = between_means + std::max(between_shapes, 0.0)};
}

}  // namespace stot
