#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "stot/core/cost.h"
#include "stot/core/measure.h"
#include "stot/core/runtime.h"
#include "stot/core/sketch.h"

namespace stot {

enum class Precision { float32, float64 };

/// What to reduce from one sweep over a batch's pairs. Null outputs cost nothing.
///
/// Row i spreads its weight a_i over the targets with shares p_ij, proportional to
/// b_j exp((g_j - C_ij) / epsilon). At epsilon 0 all goes to the first target that minimises C_ij - g_j.
struct Sweep {
  // Per row, overwritten.
  double* transform = nullptr;  ///< The c-transform f_i.
  double* entropy = nullptr;    ///< -sum_j p_ij log p_ij.
  Index* favourite = nullptr;   ///< The target with the largest share.
  double* shares = nullptr;     ///< rows x m: all p_ij.

  const Matrix* values = nullptr;  ///< m x k, such as the target points for the barycentric map.
  double* averages = nullptr;      ///< rows x k: sum_j p_ij values_jk.

  const Vector* probe = nullptr;  ///< m weights that sum to one, zero where b is.
  double* probe_cost = nullptr;   ///< sum_j probe_j C_ij.

  const double* uniforms = nullptr;  ///< One number in [0, 1) per row.
  Index* drawn = nullptr;            ///< A target drawn with probabilities p_ij.

  // Per target, added to.
  double* mass = nullptr;          ///< sum_i a_i p_ij.
  double* squared_mass = nullptr;  ///< sum_i (a_i p_ij)^2.

  Sketch* sketch = nullptr;  ///< Appended to. Needs epsilon > 0.
  SketchRule sketch_rule;

  /// For unbalanced transport: a_i above becomes a_i exp(-f_i / softness).
  double softness = std::numeric_limits<double>::infinity();

  /// The same outputs for the part of the batch that starts at row `first`.
  Sweep from_row(Index first, Index target_count) const;
};

/// The k best targets of each row. A target's rank is its reduced cost C_ij - g_j - epsilon log b_j.
struct TopK {
  Index k = 1;
  const double* ceilings = nullptr;  ///< Per row. If given, only reduced costs below it count.
  Index* targets = nullptr;          ///< rows x k, best first, -1 where there are fewer than k.
  double* reduced_costs = nullptr;   ///< rows x k, infinite where there are fewer than k.

  TopK from_row(Index first) const;
};

/// A limit on the error of a computed C_ij - g_j: absolute + relative (|C_ij| + |g_j|).
struct Rounding {
  double absolute = 0;
  double relative = 0;
  /// What `absolute` comes to if the single errors mostly cancel. It may choose a precision, but proves
  /// nothing.
  double usual = 0;
};

/// The primitive: rows and a potential in, c-transforms and mass per target out, with no n x m matrix.
///
/// A back end is bound to one target cloud and one cost. Targets of weight zero get no share and no
/// rank. Work is parallel inside a call, and the bits do not depend on the number of threads. One thread
/// at a time may call.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Must precede the first sweep and follow set_precision().
  virtual void set_potential(const Vector& potential, double epsilon) = 0;

  virtual void sweep(const Batch& batch, const Sweep& outputs) = 0;
  virtual void top_k(const Batch& batch, const TopK& outputs) = 0;
  /// Writes the rows x m costs themselves. Needs no potential.
  virtual void costs(const Batch& batch, double* costs) = 0;

  /// A back end starts in float64. It may decline float32, so ask precision().
  virtual void set_precision(Precision /*precision*/) {}
  virtual Precision precision() const { return Precision::float64; }
  /// For the present potential and all rows seen so far.
  virtual Rounding rounding() const = 0;

  /// The bytes in which the back end could keep the costs of a source's rows; 0 if that gains nothing.
  virtual Index bytes_to_remember(Index /*rows*/) const { return 0; }
  /// From now until set_precision(), a row's number identifies it, and its costs are computed once.
  virtual void remember_costs(Index /*rows*/) {}
  /// True once all rows are remembered: batches then need no points.
  virtual bool remembers_all() const { return false; }

  /// Batches of this many rows are swept much faster than small ones; 0 if the size matters little.
  virtual Index preferred_batch_rows() const { return 0; }
  /// Such batches take long. `poll` is called now and then during one, from any thread, and may throw.
  virtual void set_poll(const std::function<void()>& /*poll*/) {}
};

/// `target` must outlive the back end. `row_centre` is a point amid the rows to come, such as their
/// mean, which keeps float32 accurate far from the origin; empty means that they lie like the target.
std::unique_ptr<Backend> make_backend(Device device, const Measure& target, const Cost& cost,
                                      const Vector& row_centre = {});

/// The most memory that a back end holds, apart from the target itself and remembered costs.
Index backend_bytes(Index targets, Index dimension);

}  // namespace stot
