#pragma once

#include <cstdint>

namespace stot::cpu {

/// gradient = sum_j shares[j] d cost(row, target j) / d row, for embedded points. Arrays other than `row` and
/// `gradient` start on a cache line.
struct SlopeRequest {
  int formula;
  double parameter;
  double power;
  const double* row;
  std::int64_t dimension;
  const double* panels;  ///< Targets as [panel][coordinate][Kernels<double>::panel].
  const double* shares;
  std::int64_t count;  ///< A multiple of the panel.
  double* scratch;     ///< Room for one panel.
  double* gradient;
};

void mix_slopes(const SlopeRequest& request);

}  // namespace stot::cpu
