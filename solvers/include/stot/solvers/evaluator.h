#pragma once

#include <memory>

#include "stot/core/problem.h"
#include "stot/core/runtime.h"

namespace stot {

struct Evaluation {
  double value = 0;           ///< The semi-dual.
  double marginal_error = 0;  ///< |b - mass|_1.
  Vector mass;                ///< One entry per target row.
};

/// Measures potentials against a problem with a finite source, in one pass each.
class Evaluator {
 public:
  explicit Evaluator(const Problem& problem, const Runtime& runtime = {});
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  Evaluation operator()(const Vector& potential);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stot
