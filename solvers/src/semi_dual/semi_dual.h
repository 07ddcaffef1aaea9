#pragma once

#include <functional>
#include <optional>
#include <span>

#include "driver/method.h"
#include "semi_dual/measurement.h"
#include "semi_dual/row_sample.h"

namespace stot {

/// Which rows a sweep covers. Each rank takes its own among them.
struct RowSet {
  const CheckedSource* source = nullptr;  ///< Null: the problem's rows.
  std::span<const RowRange> ranges;       ///< Empty: all rows.
  bool equal_weights = false;             ///< The rows were drawn by weight.
  double weight_factor = 1;      ///< Lets the ranges weigh about as much as all rows, for a full sketch.
  const Batch* batch = nullptr;  ///< If given, these rows of this rank's, in memory, instead.
};

struct Extras {
  bool sketch = false;
  bool squared_mass = false;
  std::uint64_t sketch_key = 0;
  double sketch_boost = 1;  ///< From SemiDual::next_boost().
};

/// The semi-dual as the methods see it: rows to stream, targets of positive weight in memory, and a back
/// end between them. Potentials here have one entry per such target.
class SemiDual {
 public:
  /// With `swapped`, the user's source is held in memory and the user's target is streamed.
  SemiDual(Task& task, bool swapped);

  Task& task() const { return task_; }
  Communicator& ranks() const { return task_.ranks(); }
  double epsilon() const { return task_.problem.epsilon; }
  const Penalties& penalties() const { return task_.problem.unbalanced; }
  bool swapped() const { return swapped_; }
  const CheckedSource& rows() const { return rows_; }
  const CheckedSource& held() const { return held_; }
  std::optional<Index> row_count() const { return rows_.source->info().rows; }
  const Measure& target() const { return target_; }
  const Vector& weights() const { return target_.weights; }
  /// The pair evaluations of a sweep over this many rows.
  double pairs(Index rows) const { return static_cast<double>(rows) * target_.size(); }
  Backend& backend() { return *backend_; }
  std::uint64_t key(const char* stream, std::uint64_t counter = 0) const;
  /// Without the cancel flag: the meter is polled instead.
  const Runtime& runtime() const { return runtime_; }

  /// Hands this rank's rows to `consume` in batches, and charges a sweep over each. They are numbered from
  /// the rank's first row. The caller adds up over the ranks.
  void stream(const RowSet& rows, const std::function<void(const Batch&)>& consume);

  /// The sums over `rows`, with weights that would add up to one over the whole source.
  Measurement sweep(const Vector& potential, double epsilon, const RowSet& rows = {},
                    const Extras& extras = {});
  /// A sweep in enough precision, with `rows` standing for the whole source, and concluded.
  Measurement measure(const Vector& potential, double epsilon, const RowSet& rows = {},
                      const Extras& extras = {});
  /// Derives the value and the marginal error from the sums.
  void conclude(Measurement& measurement) const;
  /// The transport cost that goes with a concluded measurement's value.
  double transport_cost(const Measurement& measurement) const;

  /// Sets memory aside for sketches of all rows, held `copies` at a time. Call before the first is drawn.
  void reserve_sketches(int copies);
  /// Where the plan is sparse, a sketch stays far below its size, and misses the weak links that decide
  /// the step. This is the factor on its density with which the next one makes use of the room.
  /// `entries` are this rank's.
  double next_boost(double boost, Index entries, Index rows) const;
  /// From now on the rows are swept again and again, so their costs are worth any memory that is left.
  void expect_repeated_passes();
  /// Raises the precision if the pass after this one is likely to need it.
  void keep_resolving(const Measurement& at);
  /// Returns false if the back end already works in float64.
  bool raise_precision();

  /// A potential on the user's target, as this problem's.
  Vector from_user(const Vector& potential);
  /// The reverse. `transforms` are the rows' c-transforms if they are known. With `may_work`, targets
  /// without weight get the c-transform of f over a sample of rows, and otherwise 0.
  Vector to_user(const Vector& potential, const Vector& transforms, bool may_work);

  void exchange(Archive archive);

 private:
  void load_target();
  /// Towards the size that the back end prefers, in up to half of the memory that is left.
  void enlarge_batches();
  Index first_own_row(const RowSet& rows = {}) const;
  /// Valid until the next call.
  Batch numbered_from(Index first_row, Batch batch);
  /// Whether a whole pass finds Measurement::greatest_excess.
  bool tracks_excess() const;
  void add_batch(const Batch& batch, const Sweep& request, Measurement& sums);
  /// Whether float32 resolves a pass whose marginal error is about `error`.
  bool resolves(const Measurement& measurement, double error) const;
  Vector extend_to_empty_targets(const Vector& potential);
  void remember_costs_if_they_fit();

  Task& task_;
  bool swapped_;
  Runtime runtime_;
  CheckedSource rows_;
  const CheckedSource& held_;
  Measure target_;
  std::vector<Index> kept_;   ///< The targets' rows in the cloud that is held. Empty if all are kept.
  std::vector<Index> empty_;  ///< The other rows.
  Matrix empty_points_;
  std::unique_ptr<Backend> backend_;
  Index batch_rows_ = 0;
  SketchRule sketch_rule_;
  double sketch_rows_ = 0;
  bool repeats_ = false;
  Index remembered_bytes_ = 0;
  Vector transforms_;
  Vector entropies_;
  Vector equal_weights_;
  std::vector<Index> row_numbers_;
};

}  // namespace stot
