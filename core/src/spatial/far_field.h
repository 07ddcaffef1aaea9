#pragma once

#include "spatial/screened_backend.h"

namespace stot::spatial {

/// Sweeps through a grid where epsilon is so large that rows need too many targets. For the squared
/// distance, the kernel is an integral over points z around the middle of x and y,
///
///     exp(-|x - y|^2 / epsilon) = constant x integral of exp(-(|x - z|^2 + |z - y|^2) / (epsilon / 2)) dz,
///
/// and the sum over a regular grid has the same small relative error for every pair. So rows meet nodes
/// and nodes meet targets, in screened sweeps whose work per point does not grow with the clouds.
class FarFieldBackend final : public Backend {
 public:
  static bool takes(const Cost& cost, Index dimension);

  FarFieldBackend(const Measure& target, const Vector& row_centre);

  void set_potential(const Vector& potential, double epsilon) override;
  void sweep(const Batch& batch, const Sweep& outputs) override;
  void top_k(const Batch& batch, const TopK& outputs) override {
    direct_.top_k(batch, outputs);
    swept_directly_ = true;
  }
  void costs(const Batch& batch, double* costs) override { direct_.costs(batch, costs); }
  void set_precision(Precision precision) override { direct_.set_precision(precision); }
  Precision precision() const override { return direct_.precision(); }
  Rounding rounding() const override;
  Index preferred_batch_rows() const override { return direct_.preferred_batch_rows(); }
  void set_poll(const std::function<void()>& poll) override;

 private:
  struct Grid;

  bool pays(const Batch& batch, const Grid& grid) const;
  void sweep_through(const Grid& grid, const Batch& batch, const Sweep& outputs);
  /// Hands the nodes' mass on to the targets.
  void spread(const Measure& nodes, double* mass);
  /// A preconditioner needs no more than the sketch of merged rows.
  void sketch_merged(const Batch& batch, const Sweep& outputs);

  const Measure& target_;
  Vector lowest_;
  Vector highest_;
  ScreenedBackend direct_;
  std::function<void()> poll_ = [] {};
  Vector potential_;
  double epsilon_ = 0;
  bool swept_directly_ = false;
  std::optional<Rounding> grid_rounding_;
};

}  // namespace stot::spatial
