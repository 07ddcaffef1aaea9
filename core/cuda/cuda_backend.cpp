#include "cuda_entry.h"
#include "engine.h"
#include "two_precision_backend.h"

namespace stot {
namespace {

class CudaBackend final : public TwoPrecisionBackend {
 public:
  using TwoPrecisionBackend::TwoPrecisionBackend;

  Index preferred_batch_rows() const override {
    constexpr Index kValues = Index{1} << 23;
    constexpr Index kMostRows = Index{1} << 18;
    const Index width = cost().kind() == Cost::Kind::matrix ? target().size() : target().dimension();
    return std::clamp<Index>(kValues / (width + 2) / gpu::kPadding * gpu::kPadding, gpu::kPadding, kMostRows);
  }
  void set_poll(const std::function<void()>& poll) override { poll_ = poll; }

 private:
  std::unique_ptr<Backend> make_engine() const override { return make_in_precision<gpu::Engine>(poll_); }

  std::function<void()> poll_;
};

}  // namespace

void require_cuda() { gpu::card(); }

std::unique_ptr<Backend> make_cuda_backend(const Measure& target, const Cost& cost,
                                           const Vector& row_centre) {
  require_cuda();
  return std::make_unique<CudaBackend>(target, cost, row_centre);
}

}  // namespace stot
