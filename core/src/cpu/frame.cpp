#include "cpu/frame.h"

#include "costs/scalar.h"

namespace stot::cpu {

bool Frame::allows_float32(const Cost& cost) {
  // Higher powers leave float32's range.
  constexpr double kHighestPower = 4;
  bool scalable = false;
  scalar::visit_formula(cost, [&]<class F>(const F&) { scalable = F::kDegree > 0; });
  return cost.kind() == Cost::Kind::built_in && scalable &&
         std::max(cost.parameter(), cost.power()) <= kHighestPower;
}

Frame::Frame(const Measure& target, const Cost& cost, const Vector& row_centre, Precision precision)
    : raw_dimension_(target.dimension()),
      dimension_(raw_dimension_),
      centred_(precision == Precision::float32) {
  if (cost.kind() != Cost::Kind::built_in) return;
  scalar::visit_formula(cost, [&]<class F>(const F& formula) {
    dimension_ = F::embedded_dimension(raw_dimension_);
    embed_ = &F::embed;
    embeds_ = F::kOnSphere;
    degree_ = F::kDegree * cost.power();
    if (centred_ && cost.power() == 1) {
      squares_ = F::kSquares;
      product_ = F::kProduct;
    }
    const Vector diagonal = Vector::Constant(dimension_, 1 / std::sqrt(static_cast<double>(dimension_)));
    const Vector origin = Vector::Zero(dimension_);
    cost_of_unit_step_ = std::max(
        1.0, scalar::embedded_cost(formula, cost.power(), diagonal.data(), origin.data(), dimension_));
  });
  if (!centred_) return;

  // A sample fixes the centre and the scale as well as all points would.
  constexpr Index kSample = 256;
  const Index stride = divide_up(target.size(), kSample);
  Matrix sample(divide_up(target.size(), stride), dimension_);
  target_.point = Vector::Zero(dimension_);
  for (Index i = 0; i < sample.rows(); ++i) {
    embed_(target.points.row(i * stride).data(), raw_dimension_, sample.row(i).data());
    target_.point += sample.row(i).transpose() / sample.rows();
  }
  row_.point = target_.point;
  if (row_centre.size() > 0 && cost.objection(row_centre.data(), raw_dimension_).empty()) {
    embed_(row_centre.data(), raw_dimension_, row_.point.data());
  }
  const double radius = (sample.rowwise() - target_.point.transpose()).cwiseAbs().maxCoeff();
  const double gap = is_product() ? 0 : (row_.point - target_.point).cwiseAbs().maxCoeff();
  const double scale = radius + gap > 0 ? std::exp2(std::ilogb(radius + gap)) : 1;
  inverse_scale_ = 1 / scale;

  if (is_product()) {
    // c(x, y) = c(x, centre of y) + c(centre of x, y) - c(both centres) - product <x - ..., y - ...>
    unit_ = product_ * scale * scale;
    row_.offset_gradient = 2 * squares_ * row_.point - product_ * target_.point;
    target_.offset_gradient = 2 * squares_ * target_.point - product_ * row_.point;
    scalar::visit_formula(cost, [&](const auto& formula) {
      target_.offset = scalar::embedded_cost(formula, 1, row_.point.data(), target_.point.data(), dimension_);
    });
  } else {
    unit_ = std::pow(scale, degree_);
    row_.offset_gradient = target_.offset_gradient = Vector::Zero(dimension_);
    row_.point = target_.point = Vector((row_.point + target_.point) / 2);
  }
}

Frame::Placement Frame::place(const double* point, Side /*side*/, double* placed, double* /*scratch*/) const {
  embed_(point, raw_dimension_, placed);
  return {0, Eigen::Map<const Vector>(embeds_ ? placed : point, dimension_).norm()};
}

Frame::Placement Frame::place(const double* point, Side side, float* placed, double* scratch) const {
  if (embeds_) embed_(point, raw_dimension_, scratch);
  const double* embedded = embeds_ ? scratch : point;
  const Centre& centre = side == Side::row ? row_ : target_;
  const double* middle = centre.point.data();
  const double* gradient = centre.offset_gradient.data();
  double squared_length = 0;
  double linear = 0;
#pragma omp simd reduction(+ : squared_length, linear)
  for (Index k = 0; k < dimension_; ++k) {
    const double centred = embedded[k] - middle[k];
    squared_length += centred * centred;
    linear += centred * gradient[k];
    placed[k] = static_cast<float>(centred * inverse_scale_);
  }
  return {centre.offset + squares_ * squared_length + linear, std::sqrt(squared_length) * inverse_scale_};
}

double Frame::largest_cost(double row_length, double target_length) const {
  if (is_product() || !centred_) return row_length * target_length;
  return cost_of_unit_step_ * std::pow(row_length + target_length, degree_);
}

Roundings Frame::formula_roundings(double power) const {
  const Index additions = std::min<Index>(dimension_, kSummedApart) + (dimension_ - 1) / kSummedApart;
  // Both points, the slope and the score. A distance also has its differences, and its root or power.
  const Index others = is_product() ? 4 : 8;
  return {.most = static_cast<double>(additions + others) * power,
          .usual = (3 + std::sqrt(static_cast<double>(dimension_)) / 2) * power};
}

}  // namespace stot::cpu
