#pragma once

#include "stot/core/backend.h"

namespace stot::cpu {

/// How many of float32's roundings a number may suffer: at most, and if their errors mostly cancel.
struct Roundings {
  double most;
  double usual;
};

/// The coordinates in which a kernel sees the points, chosen so that its precision loses little:
///
///     cost(x, y) = row offset(x) + target offset(y) + unit * kernel cost(x', y')
///
/// In float32, x' and y' are centred and scaled, and a bilinear cost becomes minus an inner product.
/// In float64 they are the embedded points themselves.
class Frame {
 public:
  enum class Side { row, target };

  struct Placement {
    double offset;
    double length;  ///< Of the point that the kernel sees.
  };

  Frame(const Measure& target, const Cost& cost, const Vector& row_centre, Precision precision);

  static bool allows_float32(const Cost& cost);

  Index dimension() const { return dimension_; }
  double unit() const { return unit_; }
  bool is_product() const { return product_ > 0; }

  /// Writes x' or y' to `placed`. It and `scratch` have dimension() entries.
  Placement place(const double* point, Side side, double* placed, double* scratch) const;
  Placement place(const double* point, Side side, float* placed, double* scratch) const;

  /// No kernel cost between points of these lengths is larger in magnitude.
  double largest_cost(double row_length, double target_length) const;
  /// Those of largest_cost() in a score, where a kernel follows the cost's formula.
  Roundings formula_roundings(double power) const;

 private:
  struct Centre {
    Vector point;
    Vector offset_gradient;
    double offset = 0;
  };

  Index raw_dimension_;
  Index dimension_;
  void (*embed_)(const double*, Index, double*) = nullptr;
  bool centred_;
  bool embeds_ = false;
  Centre row_;
  Centre target_;
  double squares_ = 0;
  double product_ = 0;
  double degree_ = 0;
  double cost_of_unit_step_ = 1;
  double inverse_scale_ = 1;
  double unit_ = 1;
};

}  // namespace stot::cpu
