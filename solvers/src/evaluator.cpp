#include "stot/solvers/evaluator.h"

#include <fmt/format.h>

#include "driver/task.h"
#include "semi_dual/semi_dual.h"
#include "stot/core/error.h"

namespace stot {

struct Evaluator::State {
  State(const Problem& given, const Runtime& runtime)
      : owner(given, {.tolerance = 0, .runtime = runtime}), problem(owner.task(), false) {}

  TaskOwner owner;
  SemiDual problem;
};

Evaluator::Evaluator(const Problem& problem, const Runtime& runtime) {
  if (problem.source && !problem.source->info().rows) {
    throw InputError(fmt::format("{} is endless, so a potential cannot be measured on all of it",
                                 problem.source->info().name));
  }
  with_threads(runtime.threads, [&] { state_ = std::make_unique<State>(problem, runtime); });
}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

Evaluation Evaluator::operator()(const Vector& potential) {
  SemiDual& problem = state_->problem;
  if (potential.size() != problem.task().target.survey.rows) {
    throw InputError(fmt::format("a potential of {} entries does not fit {} targets", potential.size(),
                                 problem.task().target.survey.rows));
  }
  Evaluation evaluation;
  with_threads(problem.runtime().threads, [&] {
    const Measurement at = problem.measure(problem.from_user(potential), problem.epsilon());
    evaluation = {at.value, at.marginal_error, problem.to_user(at.mass, {}, false)};
  });
  return evaluation;
}

}  // namespace stot
