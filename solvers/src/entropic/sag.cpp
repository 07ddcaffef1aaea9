// Stochastic average gradient: the step follows the table's sum, stale entries and all.

#include "entropic/entropic_method.h"
#include "entropic/gradient_table.h"

namespace stot {

std::unique_ptr<Method> make_sag(Task& task) {
  return make_table_method(
      task, {.change_weight = [](double /*share*/) { return 1.0; }, .epoch_step = 1, .textbook_step = 3});
}

}  // namespace stot
