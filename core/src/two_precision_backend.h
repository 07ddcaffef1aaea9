#pragma once

#include "cpu/frame.h"

namespace stot {

/// Holds an engine of the chosen precision, which is made, and packs the target, on first use.
class TwoPrecisionBackend : public Backend {
 public:
  TwoPrecisionBackend(const Measure& target, Cost cost, Vector row_centre)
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

 protected:
  const Measure& target() const { return target_; }
  const Cost& cost() const { return cost_; }

  template <template <class> class Engine, class... More>
  std::unique_ptr<Backend> make_in_precision(const More&... more) const {
    if (precision_ == Precision::float32)
      return std::make_unique<Engine<float>>(target_, cost_, row_centre_, more...);
    return std::make_unique<Engine<double>>(target_, cost_, row_centre_, more...);
  }

 private:
  virtual std::unique_ptr<Backend> make_engine() const = 0;

  Backend& engine() const {
    if (!engine_) engine_ = make_engine();
    return *engine_;
  }

  const Measure& target_;
  Cost cost_;
  Vector row_centre_;
  Precision precision_ = Precision::float64;
  mutable std::unique_ptr<Backend> engine_;
};

}  // namespace stot
