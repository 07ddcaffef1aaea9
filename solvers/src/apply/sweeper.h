#pragma once

#include <memory>

#include "stot/core/backend.h"
#include "stot/core/survey.h"

namespace stot {

/// A cloud in memory, with the sum of its weights as they were given.
struct Cloud : Measure {
  double total_weight = 1;
};

/// Checks a finite source, and charges it and a back end on it to `budget`.
Cloud load_cloud(const SourcePtr& source, const Cost& cost, std::string_view role, const Runtime& runtime,
                 MemoryBudget& budget);
SourcePtr view_cloud(const Measure& cloud, std::string name);
Vector mean_point(const Measure& cloud);

/// Sweeps any number of rows against one cloud, in steps that can be cancelled, and in float32 for as long
/// as its rounding is small enough.
class Sweeper {
 public:
  /// `target` must outlive the sweeper. See make_backend() for `row_centre`.
  Sweeper(const Measure& target, Cost cost, const Runtime& runtime, Vector row_centre = {});

  const Measure& target() const { return target_; }
  const Cost& cost() const { return cost_; }
  const Runtime& runtime() const { return runtime_; }
  double epsilon() const { return epsilon_; }

  /// `allowed_error` limits the usual rounding of a score, in the cost's units. 0 asks for float64.
  void set_potential(const Vector& potential, double epsilon, double allowed_error);
  /// After set_potential(): all sweeps will be of the rows numbered below `rows`. Their costs are kept if
  /// that pays and they fit.
  void expect_passes(Index rows, MemoryBudget& budget);

  /// Gives all outputs but squared_mass and sketch.
  void sweep(const Batch& rows, const Sweep& outputs);
  Vector transform(const Batch& rows);
  /// Also gives `others`, in the same sweep.
  Matrix averages(const Batch& rows, const Matrix& values, Sweep others = {});
  /// In the precision that the last sweep ended with.
  void top_k(const Batch& rows, const TopK& outputs);
  /// Each row's best target as float64 would find it, whatever the allowed error.
  IndexVector favourites(const Batch& rows);
  /// Splits work on all pairs into parts of a fraction of a second, and throws Interrupted between them.
  void for_each_step(const Batch& rows, const std::function<void(RowRange)>& work) const;
  /// After set_potential(): see Backend::preferred_batch_rows().
  Index preferred_batch_rows() { return backend(precision_).preferred_batch_rows(); }

 private:
  struct Lane {
    std::unique_ptr<Backend> backend;
    bool has_potential = false;
    bool remembers = false;
  };

  Backend& backend(Precision precision);
  /// As for_each_step(), in the longer parts that the back end may prefer and polls by itself.
  void for_each_batch(const Batch& rows, const std::function<void(RowRange)>& work);
  void in_parts(Index rows, Index step, const std::function<void(RowRange)>& work) const;
  bool is_too_small_for_float32(const Batch& rows) const;
  double score_error(const Rounding& rounding, double transform) const;
  bool try_float32(const Batch& rows, const Sweep& outputs);
  /// Finds the favourites in float32, and returns the rows for which that settles nothing.
  std::vector<Index> screen(const Batch& rows, Index* best);

  const Measure& target_;
  Cost cost_;
  Runtime runtime_;
  Vector row_centre_;
  Vector potential_;
  double largest_potential_ = 0;
  double epsilon_ = 0;
  double allowed_error_ = 0;
  Index expected_rows_ = 0;
  bool remembers_ = false;
  Precision precision_ = Precision::float64;
  Lane narrow_;
  Lane wide_;
};

/// Some rows of a batch, copied, with their weights and their numbers.
class GatheredRows {
 public:
  GatheredRows(const Batch& batch, const std::vector<Index>& positions);
  Batch batch() const;

 private:
  Measure rows_;
  IndexVector numbers_;
};

}  // namespace stot
