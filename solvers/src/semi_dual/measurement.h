#pragma once

#include <limits>

#include "driver/archive.h"
#include "stot/core/backend.h"

namespace stot {

/// What a sweep over some rows at one potential adds up to. Row i carries the mass w_i, which is its
/// weight a_i unless the source's marginal is only penalised.
struct Measurement {
  Vector potential;
  double epsilon = 0;

  Index rows = 0;
  double weight = 0;     ///< sum a_i.
  double row_term = 0;   ///< The rows' part of the semi-dual.
  double transform = 0;  ///< sum w_i f_i.
  double magnitude = 0;  ///< sum w_i |f_i|.
  double entropy = 0;    ///< sum w_i H(p_i).
  double least_transform = std::numeric_limits<double>::infinity();
  /// max |x_i - the targets' mean|^2 - f_i, for the squared distance. Not finite if it is not known.
  double greatest_excess = -std::numeric_limits<double>::infinity();
  double first_transform = 0;
  double scatter = 0;  ///< sum w_i (f_i - first_transform)^2.
  Vector mass;
  Vector squared_mass;             ///< If asked for.
  std::shared_ptr<Sketch> sketch;  ///< If asked for. Shared, so that copies are cheap.
  Vector transforms;               ///< Every f_i, if the rows are the user's target. A rank has its share.

  // Set by SemiDual::conclude().
  Vector wanted;  ///< The mass that each target should get: its weight, unless that is only penalised.
  double value = -std::numeric_limits<double>::infinity();
  double marginal_error = std::numeric_limits<double>::infinity();
  double rounding = 0;  ///< A limit on the rounding error of the value.
  double noise = 0;     ///< An estimate of the rounding error of marginal_error.

  bool empty() const { return rows == 0; }
  /// The sketch is by far the largest part.
  Measurement without_sketch() const;
  /// Adds the other ranks' sums. The sketch and the transforms stay where they are.
  void merge(Communicator& ranks);
  /// Multiplies the rows' weights.
  void scale(double factor);
  /// The Sinkhorn step in units of epsilon, log(wanted / mass), kept finite where the mass underflows.
  Vector log_ratio() const;
  void exchange(Archive archive);
};

}  // namespace stot
