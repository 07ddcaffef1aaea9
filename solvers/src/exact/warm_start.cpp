#include "exact/warm_start.h"

namespace stot::exact {

Vector starting_potential(Task& task, const Support& support) {
  const Vector& given = task.options.initial_potential;
  if (given.size() > 0) return gather(given, support.heavy[kColumns]);
  return Vector::Zero(std::ssize(support.heavy[kColumns]));
}

}  // namespace stot::exact
