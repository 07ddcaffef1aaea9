// SAGA: the refreshed block's change stands for all blocks. That removes SAG's bias, and adds variance,
// which calls for a shorter step.

#include "entropic/entropic_method.h"
#include "entropic/gradient_table.h"

namespace stot {

std::unique_ptr<Method> make_saga(Task& task) {
  return make_table_method(
      task, {.change_weight = [](double share) { return 1 / share; }, .epoch_step = 0.9, .textbook_step = 1});
}

}  // namespace stot
