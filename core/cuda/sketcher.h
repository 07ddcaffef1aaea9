#pragma once

#include <optional>

#include "sparse_matrix.h"
#include "stot/core/types.h"

namespace stot::gpu {

/// Gathers the pairs that the sketch reducer draws. Their number is not known before.
template <class T>
class Sketcher {
 public:
  /// Empty queues for the reducer.
  HitQueues<T> open(const RowPlanes<T>& rows, Index first_row, const Vector& target_weights);
  /// Appends the rows to the sketch. If they did not fit, it returns false, and open() will make more room.
  bool collect(const HitQueues<T>& queues, const RowPlanes<T>& rows, Sketch& sketch);
  void release() { *this = {}; }

 private:
  Array<T> inverse_weights_;
  Array<Hit<T>> hits_;
  Array<Counter> counters_;
  Count capacity_ = 0;
};

}  // namespace stot::gpu
