#include "entropic/newton.h"

#include <utility>

namespace stot {

Standing Newton::advance() {
  if (!pending_.empty()) newton_.absorb(problem(), std::exchange(pending_, {}));
  const bool warming_up = newton_.warming_up();
  require_rows(newton_.rows(problem()), !warming_up && newton_.epsilon() == problem().epsilon());
  Measurement at = newton_.measure(problem());
  Standing standing{.epsilon = at.epsilon, .value = at.value, .marginal_error = at.marginal_error};
  if (!warming_up && newton_.improves(at)) {
    standing = judge(at);
    pending_ = std::move(at);
  } else {
    newton_.absorb(problem(), at);
  }
  return standing;
}

void Newton::exchange_iteration(Archive archive) {
  newton_.exchange(archive.part("newton"));
  pending_.exchange(archive.part("pending"));
}

std::unique_ptr<Method> make_newton(Task& task, bool swapped) {
  return std::make_unique<Newton>(task, swapped);
}

}  // namespace stot
