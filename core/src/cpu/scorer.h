#pragma once

#include <array>
#include <vector>

#include "buffer.h"
#include "cpu/kernels.h"
#include "cpu/score_scale.h"

namespace stot::cpu {

template <class T>
using TileOf = std::array<T, kTileRows>;

/// Rows of a batch that are scored against each chunk of targets before the next chunk is loaded.
template <class T>
struct RowGroup {
  Batch batch;
  Buffer<T> points;
  Buffer<T> costs;  ///< Of the present chunk, in high dimension.
  std::vector<double> offsets;
  Vector scratch;
  bool remembered = false;
  double longest = 0;  ///< Over all the rows that this group has held.

  Index tiles() const { return divide_up(batch.size, kTileRows); }
  /// The last tile may be short.
  Index rows_in(Index tile) const { return std::min(kTileRows, batch.size - tile * kTileRows); }
};

/// How many rows pass over a chunk of targets while it is in the cache. Each holds a score per target.
Index rows_per_group(Index targets, Index bytes_per_target);

/// Packs the target for the kernels, and turns rows into the scores of a ScoreScale, one tile at a time.
template <class T>
class Scorer {
 public:
  static constexpr T kExcluded = ScoreScale<T>::kExcluded;

  Scorer(const Measure& target, const Cost& cost, const Vector& row_centre);

  const Kernels<T>& kernels() const { return kernels_; }
  const Measure& target() const { return target_; }
  Index padded_targets() const { return padded_; }
  Index chunks() const { return divide_up(padded_, chunk_); }
  RowRange chunk(Index index) const { return {index * chunk_, std::min(chunk_, padded_ - index * chunk_)}; }
  Index group_rows() const { return group_rows_; }
  /// The work of one pair, in floating-point operations.
  Index pair_work() const { return 2 * frame_.dimension() + 24; }

  void set_potential(const Vector& potential, double epsilon) {
    scale_.set(potential, epsilon, target_.weights, target_offsets_, frame_.unit(), bias_.data());
  }
  double epsilon() const { return scale_.epsilon(); }
  double reduced_cost(double row_offset, double score) const {
    return scale_.reduced_cost(row_offset, score);
  }
  double score_of(double row_offset, double reduced_cost) const {
    return scale_.score_of(row_offset, reduced_cost);
  }
  double rounded_bias(Index j) const { return scale_.rounded_bias(target_offsets_[j], bias_[j]); }
  Rounding rounding(double longest_row) const;

  void load(const Batch& rows, RowGroup<T>& group) const;
  /// Writes one tile's scores, and each row's largest, for one chunk. A short tile repeats its last row.
  /// The tiles of a chunk must be asked for in order.
  void score(const RowGroup<T>& group, Index tile, Index chunk_index, const TileOf<T*>& scores,
             TileOf<T>& maxima) const;
  /// The same for the costs of the tile's rows, which go to `costs` with one column per target.
  void costs(const RowGroup<T>& group, Index tile, Index chunk_index, double* costs) const;

  /// The remembered costs that the next group will want in place of these, or null.
  const T* upcoming_costs(const RowGroup<T>& group, Index i, Index first_target) const {
    const Index row = group.batch.row_number(i) + group.batch.size;
    return group.remembered && row < std::ssize(row_is_remembered_)
               ? remembered_costs_.data() + row * padded_ + first_target
               : nullptr;
  }
  Index bytes_to_remember(Index rows) const;
  void remember_costs(Index rows);
  bool remembers_all() const {
    return !row_is_remembered_.empty() && remembered_rows_ == std::ssize(row_is_remembered_);
  }
  /// Call after a batch's sweep, from one thread.
  void mark_remembered(const Batch& batch);

 private:
  void pack_targets();
  void choose_blocking();
  /// Writes bias - slope * kernel cost, computed from the points.
  void compute(const RowGroup<T>& group, Index tile, RowRange targets, ScoreTile<T> request) const;
  /// Where a tile's kernel costs for a chunk are kept. Those of the whole group are computed with tile 0.
  TileOf<T*> kept_costs(const RowGroup<T>& group, Index tile, RowRange targets) const;
  TileOf<T*> place_of_costs(const RowGroup<T>& group, Index tile, RowRange targets) const;
  void fetch_given_costs(const Batch& rows, RowRange targets, T* const* costs) const;

  const Measure& target_;
  const Cost& cost_;
  const Kernels<T>& kernels_ = best_kernels<T>();
  Frame frame_;
  typename Kernels<T>::Score score_ = nullptr;
  Index padded_;
  Index chunk_ = kMostChunk;
  Index block_ = kMostChunk;  ///< Targets that stay in the second-level cache while a group passes over them.
  Index group_rows_ = kTileRows;

  Buffer<T> panels_;
  Vector target_offsets_;
  double longest_target_ = 0;

  ScoreScale<T> scale_;
  Buffer<T> bias_;

  Buffer<T> remembered_costs_;
  Buffer<double> remembered_offsets_;
  std::vector<bool> row_is_remembered_;
  Index remembered_rows_ = 0;
};

}  // namespace stot::cpu
