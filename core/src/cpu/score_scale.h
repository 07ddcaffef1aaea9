#pragma once

#include <numbers>

#include "backends.h"
#include "cpu/frame.h"

namespace stot::cpu {

/// Turns a potential into the kernels' bias per target, and their scores back into costs:
///
///     score_ij = bias_j - slope * kernel cost_ij
///     C_ij - g_j - epsilon log b_j = row offset_i - centre - score_ij * cost_per_score
///
/// With epsilon > 0, a score is the base-2 logarithm of a share, up to a constant per row.
template <class T>
class ScoreScale {
 public:
  /// The score of padding and of targets without weight.
  static constexpr T kExcluded = std::numeric_limits<T>::lowest() / 16;

  /// Writes one bias per target. The weights must be the same in each call.
  void set(const Vector& potential, double epsilon, const Vector& weights, const Vector& target_offsets,
           double unit, T* biases) {
    if (largest_weight_ == 0) {
      largest_weight_ = weights.maxCoeff();
      has_empty_target_ = weights.minCoeff() == 0;
    }
    if (epsilon > 0 && log_weights_.size() == 0) {
      // Relative to the largest, so that equal weights add no rounding.
      log_weights_ = weights.unaryExpr(
          [&](double b) { return b > 0 && b != largest_weight_ ? std::log2(b / largest_weight_) : 0; });
    }
    epsilon_ = epsilon;
    cost_per_score_ = epsilon > 0 ? epsilon * std::numbers::ln2 : unit;
    slope_ = static_cast<T>(unit / cost_per_score_);
    const double mean = sizeof(T) == 4 ? weights.dot(potential - target_offsets) : 0;
    centre_ = mean + (epsilon > 0 ? epsilon * std::log(largest_weight_) : 0);

    Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>> bias(biases, weights.size());
    const auto shifted = ((potential - target_offsets).array() - mean) * (1 / cost_per_score_);
    if (epsilon > 0) {
      bias = (shifted + log_weights_.array()).template cast<T>();
    } else {
      bias = shifted.template cast<T>();
    }
    if (has_empty_target_) bias = (weights.array() > 0).select(bias, T{0});
    largest_bias_ = bias.abs().maxCoeff();
    if (has_empty_target_) bias = (weights.array() > 0).select(bias, kExcluded);
  }

  double epsilon() const { return epsilon_; }
  T slope() const { return slope_; }
  double centre() const { return centre_; }
  double cost_per_score() const { return cost_per_score_; }
  double reduced_cost(double row_offset, double score) const {
    return row_offset - centre_ - score * cost_per_score_;
  }
  double score_of(double row_offset, double reduced_cost) const {
    return (row_offset - centre_ - reduced_cost) / cost_per_score_;
  }
  /// C_ij - reduced cost_ij, as it was rounded for the kernel.
  double rounded_bias(double target_offset, T bias) const {
    return target_offset + centre_ + bias * cost_per_score_;
  }

  /// For kernels that, in float32, round the largest kernel cost and a row's sum this many times.
  Rounding rounding(const Cost& cost, const Frame& frame, double largest_cost, Roundings of_cost,
                    Roundings of_sum) const {
    Rounding rounding = float64_rounding(cost, frame.dimension(), epsilon_, largest_cost * frame.unit());
    if constexpr (sizeof(T) == 4) {
      constexpr double kUnit = std::numeric_limits<float>::epsilon() / 2;
      const auto error = [&](double Roundings::*count) {
        return kUnit * (of_cost.*count * largest_cost * frame.unit() + 2 * largest_bias_ * cost_per_score_ +
                        of_sum.*count * epsilon_);
      };
      rounding.absolute += error(&Roundings::most);
      rounding.usual += error(&Roundings::usual);
      // Beyond this, scores leave float32's range.
      constexpr double kLargestScore = 1e30;
      if (!(largest_cost + largest_bias_ < kLargestScore))
        rounding.absolute = rounding.usual = std::numeric_limits<double>::infinity();
    }
    return rounding;
  }

 private:
  double largest_weight_ = 0;
  bool has_empty_target_ = false;
  Vector log_weights_;
  double epsilon_ = 0;
  double cost_per_score_ = 1;
  T slope_ = 1;
  double centre_ = 0;
  double largest_bias_ = 0;
};

/// A kernel averages (value - centre) / scale, column by column, so that float32 loses little.
struct ValueScale {
  Vector centres;
  Vector scales;

  ValueScale() = default;
  ValueScale(const Matrix& values, const Vector& weights, Precision precision)
      : centres(Vector::Zero(values.cols())), scales(Vector::Ones(values.cols())) {
    if (precision == Precision::float64) return;
    for (Index j = 0; j < values.rows(); ++j) centres += weights[j] * values.row(j).transpose();
    scales.setConstant(std::numeric_limits<double>::min());
    for (Index j = 0; j < values.rows(); ++j)
      scales = scales.cwiseMax((values.row(j).transpose() - centres).cwiseAbs());
  }
};

}  // namespace stot::cpu
