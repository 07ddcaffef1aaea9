#pragma once

#include "loader.h"

namespace stot::gpu {

/// Runs reducers over the pairs of a piece and the target, on the fastest path that the cost allows.
template <class T>
class TileLoop {
 public:
  TileLoop(const Cost& cost, const cpu::Frame& frame, Index targets);

  void set_target(const Placed<T>& target);
  /// With `keep`, the first row reducer leaves the piece's kernel costs in kept().
  void set_rows(const Piece<T>& rows, bool keep);
  /// Frees what the piece holds.
  void release();

  /// `job` holds the reducer's own inputs, and the slope per kernel cost. The result lasts until the next
  /// call.
  Partials reduce(Reducer reducer, TileJob<T> job);
  /// Rows x targets, both padded.
  T* kept() const { return kept_; }

  /// Whether the mass is had faster from kept costs than by computing them again.
  bool prefers_keeping() const;
  /// The most rows of a piece, so that its memory is bounded and its time a fraction of a second.
  Index most_rows(bool keep) const;
  /// Those of the largest kernel cost in a float32 score.
  cpu::Roundings cost_roundings() const;
  /// Those of a row's sum of terms.
  cpu::Roundings sum_roundings() const;

 private:
  enum class Path { tensor, formula, given };

  /// Returns the factor on the packed coordinates.
  double pack(const Placed<T>& placed, Array<T>& packed) const;
  void cut_into_parts(TileJob<T>& job, bool on_tensor_cores) const;

  const Cost& cost_;
  const cpu::Frame& frame_;
  Path path_;
  int padded_targets_;
  Array<T> targets_;
  double target_scale_ = 1;

  int padded_rows_ = 0;
  Array<T> rows_;
  double row_scale_ = 1;
  Array<T> workspace_;
  T* kept_ = nullptr;
  bool kept_is_filled_ = false;
  Array<char> partials_;
};

}  // namespace stot::gpu
