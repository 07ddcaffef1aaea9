#pragma once

#include "cpu/scorer.h"

namespace stot::cpu {

/// A sweep's per-target inputs, padded and in the kernel's precision. All threads read them.
template <class T>
struct SweepInputs {
  /// Fewer columns of values than this are averaged by dot products, and more by the register tile.
  static constexpr Index kLeastTiledColumns = 8;

  void prepare(const Scorer<T>& scorer, const Sweep& sweep);

  Buffer<T> probe;
  double probe_bias = 0;

  Buffer<T> values;  ///< Centred and scaled. By column, or as [chunk][panel][target][Kernels::panel].
  ValueScale value_scale;
  Index padded_columns = 0;

  Buffer<T> inverse_weights;  ///< Times the mean weight. Unset if the weights are equal.
  bool sketch_prepared = false;

 private:
  void pack_values(const Scorer<T>& scorer, const Matrix& given);
};

/// What the rows of one task add up to, in units of `scale`. Tasks are then summed in a fixed order.
template <class T>
struct TaskSums {
  Buffer<T> mass;
  Buffer<T> squared_mass;
  bool has_squares = false;
  double scale = 0;
  Sketch sketch;

  /// Makes room for a row of this weight. The scale is a power of two, so this is exact, and rare.
  void rescale(double weight, Index count) {
    const double raised = std::exp2(std::ilogb(weight) + 4);
    const auto ratio = static_cast<T>(scale / raised);
    for (Index j = 0; scale > 0 && j < count; ++j) {
      mass[j] *= ratio;
      if (has_squares) squared_mass[j] *= ratio * ratio;
    }
    scale = raised;
  }
};

/// Log-sum-exp over a group of rows, with all that follows from the shares. One exponential is taken per
/// pair: it is kept until the row's sum is known, and used again for the mass. Holds one thread's scratch.
template <class T>
class SoftReducer {
 public:
  /// Forgets what a task that failed left behind.
  void begin_task() { owed_.clear(); }
  /// The per-row outputs point at the group's first row.
  void reduce(const Scorer<T>& scorer, const SweepInputs<T>& inputs, const RowGroup<T>& group,
              const Sweep& outputs, TaskSums<T>& sums);
  /// A group's mass is added as the next group overwrites its terms, which then pass through the cache only
  /// once. This adds the last group's.
  void finish_task(TaskSums<T>& sums);

 private:
  /// A row's running sums of terms 2^(score - shift). The shift is whole, so raising it is exact.
  struct Row {
    T largest;
    T shift;
    double sum;
    double moment;
    double probe_score;
    Index favourite;
    double weight;
  };

  T* terms(Index row) const { return terms_.data() + row * stride_; }
  TileOf<T*> tile_terms(Index tile, Index first_target) const;
  /// The share of a pair is its term times this; 0 for a chunk that was skipped.
  double share_factor(Index row, Index chunk) const { return factors_[chunk * rows_.size() + row]; }

  void exponentiate(TaskSums<T>& sums);
  void absorb(Index i, Index chunk, T largest, const T* ahead);
  void finish_rows();
  void weigh_rows(TaskSums<T>& sums);
  void add_mass(Index tile, Index chunk, TaskSums<T>& sums);
  void write_shares(Index i) const;
  Index draw_target(Index i) const;
  void draw_sketch(Index i, Sketch& sketch) const;
  void average_by_column(Index i) const;
  void average_by_tiles();

  const Scorer<T>* scorer_ = nullptr;
  const SweepInputs<T>* inputs_ = nullptr;
  const RowGroup<T>* group_ = nullptr;
  const Sweep* outputs_ = nullptr;

  Buffer<T> terms_;
  Index stride_ = 0;
  std::vector<Row> rows_;
  std::vector<double> factors_;  ///< Per chunk and row. Until finish_rows(), the chunk's shift.
  std::vector<TileOf<T>>
      owed_;  ///< Per tile and chunk, the factors on terms that are yet to be added to the mass.
  Buffer<T> products_;
};

}  // namespace stot::cpu
