#pragma once

#include <tbb/enumerable_thread_specific.h>

#include "cpu/hard_reducer.h"
#include "cpu/soft_reducer.h"

namespace stot::cpu {

/// The tuned back end in one precision. It cuts a batch into tasks by its shape alone and sums them in
/// order, so the bits do not depend on the number of threads.
template <class T>
class Engine final : public Backend {
 public:
  Engine(const Measure& target, const Cost& cost, const Vector& row_centre)
      : scorer_(target, cost, row_centre) {}

  void set_potential(const Vector& potential, double epsilon) override {
    scorer_.set_potential(potential, epsilon);
  }
  void sweep(const Batch& batch, const Sweep& outputs) override;
  void top_k(const Batch& batch, const TopK& outputs) override;
  void costs(const Batch& batch, double* costs) override;
  Precision precision() const override { return sizeof(T) == 4 ? Precision::float32 : Precision::float64; }
  Rounding rounding() const override;
  Index bytes_to_remember(Index rows) const override { return scorer_.bytes_to_remember(rows); }
  void remember_costs(Index rows) override { scorer_.remember_costs(rows); }
  bool remembers_all() const override { return scorer_.remembers_all(); }

 private:
  struct Worker {
    RowGroup<T> group;
    SoftReducer<T> soft;
    HardReducer<T> hard;
  };

  Index task_rows(Index batch_rows) const;
  /// Calls `reduce(worker, first row)` for each group of `rows`, once it is loaded into the worker.
  template <class Reduce>
  void for_each_group(const Batch& batch, RowRange rows, Reduce reduce);
  template <class Reduce>
  void for_each_group_in_parallel(const Batch& batch, Reduce reduce);
  void soft_sweep(const Batch& batch, const Sweep& outputs);
  void hard_sweep(const Batch& batch, const Sweep& outputs);
  void add_task_sums(Index tasks, const Sweep& outputs) const;

  Scorer<T> scorer_;
  SweepInputs<T> inputs_;
  std::vector<TaskSums<T>> sums_;
  tbb::enumerable_thread_specific<Worker> workers_;
};

/// The most tasks whose sums are held at once.
Index most_tasks(Index targets);

}  // namespace stot::cpu
