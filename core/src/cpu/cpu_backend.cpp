#include "backends.h"
namespace stot {
std::unique_ptr<Backend> make_cpu_backend(const Measure& target, const Cost& cost, const Vector&) {
  return make_reference_backend(target, cost);
}
Index backend_bytes(Index targets, Index dimension) { return targets * dimension * 8; }
}  // namespace stot
