#pragma once

#include "driver/method.h"

namespace stot {

/// What sets SAG and SAGA apart. Both keep the last gradient of each block of rows, and refresh one
/// block a step.
struct TableRule {
  /// The step's estimate of the mass is the table's sum before the refresh, plus the change times this.
  /// `share` is the block's share of the source's weight.
  double (*change_weight)(double share);
  /// The preconditioned step that one epoch takes in all.
  double epoch_step;
  /// k in the published step k / L, where the user gives none.
  double textbook_step;
};

/// A few large blocks, with annealing and the sketched preconditioner.
std::unique_ptr<Method> make_preconditioned_table(Task& task, const TableRule& rule);
/// Many small blocks drawn at random, and a fixed step.
std::unique_ptr<Method> make_textbook_table(Task& task, const TableRule& rule);

inline std::unique_ptr<Method> make_table_method(Task& task, const TableRule& rule) {
  return task.options.textbook ? make_textbook_table(task, rule) : make_preconditioned_table(task, rule);
}

}  // namespace stot
