#include "backends.h"
#include "cpu/engine.h"

namespace stot {
namespace {

/// Holds the engine of the chosen precision, and packs the target for it on first use.
class CpuBackend final : public Backend {
 public:
  CpuBackend(const Measure& target, Cost cost, Vector row_centre)
      : target_(target), cost_(std::move(cost)), row_centre_(std::move(row_centre)) {}

  void set_precision(Precision precision) override {
    if (!cpu::Frame::allows_float32(cost_) || precision == precision_) return;
    precision_ = precision;
    engine_.reset();
  }
  Precision precision() const override { return precision_; }

  void set_potential(const Vector& potential, double epsilon) override {
    engine().set_potential(potential, epsilon);
  }
  void sweep(const Batch& batch, const Sweep& outputs) override { engine().sweep(batch, outputs); }
  void top_k(const Batch& batch, const TopK& outputs) override { engine().top_k(batch, outputs); }
  void costs(const Batch& batch, double* costs) override { engine().costs(batch, costs); }
  Rounding rounding() const override { return engine().rounding(); }
  Index bytes_to_remember(Index rows) const override { return engine().bytes_to_remember(rows); }
  void remember_costs(Index rows) override { engine().remember_costs(rows); }
  bool remembers_all() const override { return engine().remembers_all(); }

 private:
  Backend& engine() const {
    if (!engine_ && precision_ == Precision::float32) {
      engine_ = std::make_unique<cpu::Engine<float>>(target_, cost_, row_centre_);
    } else if (!engine_) {
      engine_ = std::make_unique<cpu::Engine<double>>(target_, cost_, row_centre_);
    }
    return *engine_;
  }

  const Measure& target_;
  Cost cost_;
  Vector row_centre_;
  Precision precision_ = Precision::float64;
  mutable std::unique_ptr<Backend> engine_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Measure& target, const Cost& cost, const Vector& row_centre) {
  return std::make_unique<CpuBackend>(target, cost, row_centre);
}

Index backend_bytes(Index targets, Index dimension) {
  const Index padded = round_up(std::max<Index>(targets, 1), 64);
  const Index group_rows = cpu::rows_per_group(padded, dimension * Index{sizeof(double)});
  constexpr Index kVectorsPerTarget = 8;
  const Index per_thread = group_rows * (padded + dimension);
  return spatial_backend_bytes(targets, dimension) +
         Index{sizeof(double)} * (padded * (dimension + cpu::most_tasks(padded) + kVectorsPerTarget) +
                                  thread_count() * per_thread);
}

}  // namespace stot
