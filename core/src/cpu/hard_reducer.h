#pragma once

#include "cpu/scorer.h"

namespace stot::cpu {

/// Finds the best targets of each row of a group. It holds one thread's scratch space.
template <class T>
class HardReducer {
 public:
  struct Candidate {
    T score;
    std::int32_t target;
  };

  /// `outputs` point at the group's first row.
  void top_k(const Scorer<T>& scorer, const RowGroup<T>& group, const TopK& outputs);
  void costs(const Scorer<T>& scorer, const RowGroup<T>& group, double* costs);

 private:
  TileOf<T*> tile_scratch();

  Buffer<T> scores_;
  std::vector<Candidate> best_;  ///< k per row, best first. Empty places hold the row's threshold.
};

}  // namespace stot::cpu
