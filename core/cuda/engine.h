#pragma once

#include "cpu/score_scale.h"
#include "sketcher.h"
#include "tile_loop.h"

namespace stot::gpu {

/// The CUDA back end in one precision. It cuts a batch into pieces by its shape alone, and all sums
/// have a fixed order, so one card always gives the same bits.
template <class T>
class Engine final : public Backend {
 public:
  /// `poll` must outlive the engine.
  Engine(const Measure& target, const Cost& cost, const Vector& row_centre,
         const std::function<void()>& poll);

  void set_potential(const Vector& potential, double epsilon) override;
  void sweep(const Batch& batch, const Sweep& outputs) override;
  void top_k(const Batch& batch, const TopK& outputs) override;
  void costs(const Batch& batch, double* costs) override;
  Precision precision() const override { return sizeof(T) == 4 ? Precision::float32 : Precision::float64; }
  Rounding rounding() const override;
  Index bytes_to_remember(Index rows) const override { return loader_.bytes_to_remember(rows); }
  void remember_costs(Index rows) override { loader_.remember(rows); }
  bool remembers_all() const override { return loader_.remembers_all(); }

 private:
  /// The arrays whose size goes with the piece's.
  struct Scratch {
    Array<SoftSums<T>> sums;
    Array<double> transform, entropy, probe_cost, averages, per_row, reduced_costs, sketch_weights, heaviest;
    Array<Count> targets;
    Array<T> planes;
  };

  /// For each piece, `start(first row)` queues kernels, the next piece is sent, and `finish(first row)`
  /// takes the results. A piece for which the card has no room is tried again, half as large.
  void for_each_piece(const Batch& batch, bool keep, Index bytes_per_row,
                      const std::function<void(Index)>& start, const std::function<void(Index)>& finish);
  Index rows() const { return piece_->batch.size; }
  RowScale row_scale() const;
  TileJob<T> row_job() const;
  KeptRows<T> kept_rows() const;
  /// Calls `take(row, its kept numbers)` for each row of the piece, in parallel.
  void download_kept(const std::function<void(Index, const T*)>& take) const;

  void soft_sweep(const Batch& batch, const Sweep& out, bool favourites);
  void send_inputs(const Sweep& out);
  void start_rows(const Sweep& out);
  void finish_rows(const Sweep& out);
  void finish_shares(const Sweep& out);
  void start_targets(const Sweep& out);
  void finish_targets(const Sweep& out);
  Partials reduce_by_target(Reducer reducer);
  void start_ranking(const TopK& out);

  const Measure& target_;
  const Cost& cost_;
  const std::function<void()>& poll_;
  cpu::Frame frame_;
  Index padded_;
  Loader<T> loader_;
  TileLoop<T> tiles_;
  Sketcher<T> sketcher_;
  Vector target_offsets_;
  double longest_target_ = 0;
  double longest_row_ = 0;
  Index most_rows_ = std::numeric_limits<Index>::max();  ///< Lowered when the card runs out of memory.

  cpu::ScoreScale<T> scale_;
  std::vector<T> bias_;
  Array<T> card_bias_;
  Array<T> zeros_;

  // Of the present sweep.
  Array<T> probe_;
  double probe_bias_ = 0;
  Array<T> values_;  ///< Column by column, centred and scaled.
  cpu::ValueScale value_scale_;
  Array<double> mass_;
  Array<double> squared_mass_;

  // Of the present piece.
  const Piece<T>* piece_ = nullptr;
  Scratch scratch_;
  RowPlanes<T> row_planes_;
  HitQueues<T> queues_;
  Partials mass_partials_;
};

}  // namespace stot::gpu
