#pragma once

#include <functional>
#include <optional>

#include "spatial/neighbourhood.h"

namespace stot::spatial {

/// Skips the pairs that cannot matter. A batch is halved in space again and again, and each part screens
/// the targets that its parent kept. What is left goes to the dense kernels, as does a whole batch if too
/// little would be skipped.
class ScreenedBackend : public Backend {
 public:
  ScreenedBackend(const Measure& target, Cost cost, const Vector& row_centre);

  void set_potential(const Vector& potential, double epsilon) override;
  void sweep(const Batch& batch, const Sweep& outputs) override;
  void top_k(const Batch& batch, const TopK& outputs) override;
  void costs(const Batch& batch, double* costs) override { dense_->costs(batch, costs); }
  void set_precision(Precision precision) override;
  Precision precision() const override { return dense_->precision(); }
  Rounding rounding() const override;
  Index preferred_batch_rows() const override;
  void set_poll(const std::function<void()>& poll) override { poll_ = poll; }

  /// The most that is skipped of a row, and of a target's weight. It is about the precision's rounding.
  double skipped_share() const { return precision() == Precision::float32 ? 1e-7 : 1e-15; }
  /// About how many targets a row of the batch needs in a sweep.
  double targets_per_row(const Batch& batch) const;
  /// Sweep::probe_cost without a sweep, for a bilinear cost.
  void probe_by_moments(const Batch& batch, const Vector& probe, double* costs) const;

 private:
  struct Descent;
  struct Outcome;

  Need sweep_need() const { return {epsilon_ > 0 ? 0 : 1, skipped_share()}; }
  bool pays(const Descent& descent) const;
  Outcome descend(const Descent& descent, std::span<const Index> rows, const Targets& candidates) const;
  void add_to_targets(const Outcome& outcome, double weight, const Sweep& outputs) const;
  /// Calls `work` on slices that are short enough to poll between.
  void work_densely(const Batch& batch, const std::function<void(const Batch&, Index first)>& work);
  Backend& dense() const;

  const Measure& target_;
  Cost cost_;
  Screen screen_;
  std::unique_ptr<Backend> dense_;
  std::function<void()> poll_ = [] {};
  Vector potential_;
  double epsilon_ = 0;
  mutable bool dense_is_current_ = false;
  std::optional<Rounding> screened_rounding_;
};

}  // namespace stot::spatial
