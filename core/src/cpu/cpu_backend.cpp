#include "backends.h"
#include "cpu/engine.h"
#include "two_precision_backend.h"

namespace stot {
namespace {

class CpuBackend final : public TwoPrecisionBackend {
 public:
  using TwoPrecisionBackend::TwoPrecisionBackend;

 private:
  std::unique_ptr<Backend> make_engine() const override { return make_in_precision<cpu::Engine>(); }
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
