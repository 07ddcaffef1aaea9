#pragma once

#include <optional>

#include "exact/rounds.h"
#include "exact/support.h"

namespace stot::exact {

/// A rough entropic solve that tells the rounds where to begin. Problems with stored costs need none.
class WarmStart {
 public:
  WarmStart(Task& task, const Support& support, Pricer& pricer);

  bool finished() const { return finished_; }
  Standing step();
  /// Of the heavy columns.
  Vector potential();
  /// Takes a pass, to draw arcs from the entropic plan.
  Start start();
  void exchange(Archive archive);

 private:
  void prepare_newton();

  Task& task_;
  const Support& support_;
  Pricer& pricer_;
  bool finished_;
  double epsilon_ = 0;
  Vector potential_;  ///< Of all columns.

  // The entropic solve, which lives in the memory that the rounds take later.
  Problem problem_;
  std::optional<MemoryBudget> memory_;
  std::optional<Task> entropic_;
  std::unique_ptr<Method> newton_;
};

}  // namespace stot::exact
