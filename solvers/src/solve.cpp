#include "stot/solvers/solve.h"

#include <fmt/format.h>

#include "driver/driver.h"
#include "driver/task.h"
#include "entropic/entropic_method.h"
#include "stochastic/sampled_method.h"
#include "stot/core/error.h"

namespace stot {
namespace {

/// A method, and the problems that it takes.
struct MethodEntry {
  std::string_view name;
  std::unique_ptr<Method> (*make)(Task&);
  bool entropic = false;       ///< Takes epsilon > 0.
  bool unregularised = false;  ///< Takes epsilon 0.
  bool endless = false;
  bool unbalanced = false;
  bool textbook = false;
  bool stepped = false;  ///< The textbook form has a step and a batch.
  bool shared = true;    ///< Ranks can divide its rows, unless its textbook form takes them step by step.
  double tolerance = 1e-3;
};

/// Streams the larger cloud and holds the smaller, where the problem is the same either way.
std::unique_ptr<Method> make_newton_on_smaller_cloud(Task& task) {
  const bool symmetric = task.problem.cost.is_symmetric() && task.problem.unbalanced.balanced();
  return make_newton(task, symmetric && task.target.survey.rows >= 2 * task.source.survey.rows);
}

constexpr std::array<MethodEntry, 6> kMethods{{
    {.name = "sag",
     .make = make_sag,
     .entropic = true,
     .unbalanced = true,
     .textbook = true,
     .stepped = true},
    {.name = "saga",
     .make = make_saga,
     .entropic = true,
     .unbalanced = true,
     .textbook = true,
     .stepped = true},
    {.name = "asgd",
     .make = make_asgd,
     .entropic = true,
     .unregularised = true,
     .endless = true,
     .textbook = true,
     .stepped = true,
     .tolerance = 0.03},
    {.name = "sinkhorn", .make = make_sinkhorn, .entropic = true, .unbalanced = true, .textbook = true},
    {.name = "newton", .make = make_newton_on_smaller_cloud, .entropic = true, .unbalanced = true},
    {.name = "emd", .make = make_emd, .unregularised = true, .shared = false},
}};

const MethodEntry& find_method(std::string_view name) {
  for (const MethodEntry& entry : kMethods) {
    if (entry.name == name) return entry;
  }
  throw InputError(
      fmt::format("unknown method '{}'; the methods are {}", name, fmt::join(method_names(), ", ")));
}

/// Newton's method needs the fewest passes on every finite problem with epsilon > 0. Without
/// regularisation the answer is exact, unless the source is both too large for the memory and so much
/// larger than the target that it may be treated as a distribution.
std::string_view choose_method(const Problem& problem, const Options& options) {
  const SourceInfo& source = problem.source->info();
  if (!source.rows) return "asgd";
  if (problem.epsilon > 0) return "newton";
  const Index m = problem.target->info().rows.value_or(1);
  constexpr Index kRowsPerTarget = 100;
  const bool fits = emd_bytes(*source.rows, m, problem.target->info().dimension) <=
                    MemoryBudget(options.runtime.memory).left();
  return fits || *source.rows < kRowsPerTarget * m ? "emd" : "asgd";
}

void check_method_fits(const MethodEntry& method, const Problem& problem, const Options& options) {
  const auto refuse_unless = [&](bool fits, std::string_view reason) {
    if (!fits) throw InputError(fmt::format("the method '{}' {}", method.name, reason));
  };
  const bool balanced = problem.unbalanced.balanced();
  if (!balanced && problem.epsilon == 0) throw InputError("unbalanced transport needs an epsilon above 0");
  refuse_unless(method.endless || problem.source->info().rows,
                "needs a finite source; 'asgd' takes an endless one");
  refuse_unless(method.entropic || !(problem.epsilon > 0), "is exact, and needs epsilon 0");
  refuse_unless(method.unregularised || problem.epsilon != 0,
                "needs an epsilon above 0; 'emd' and 'asgd' take epsilon 0");
  refuse_unless(balanced || (method.unbalanced && !(options.textbook && method.stepped)),
                options.textbook ? "has no unbalanced textbook form"
                                 : "does not solve unbalanced problems; 'newton' does");
  refuse_unless(method.textbook || !options.textbook,
                "has no textbook form; 'sag', 'saga', 'asgd' and 'sinkhorn' have");
  refuse_unless(
      (options.textbook && method.stepped) || (!options.step && !options.batch),
      method.stepped ? "takes a step or a batch only in its textbook form" : "takes no step or batch");
}

const MethodEntry& method_for(const Problem& problem, const Options& options) {
  require_clouds(problem);
  const MethodEntry& method =
      find_method(options.method == "auto" ? choose_method(problem, options) : options.method);
  check_method_fits(method, problem, options);
  return method;
}

}  // namespace

std::vector<std::string> method_names() {
  std::vector<std::string> names{"auto"};
  for (const MethodEntry& entry : kMethods) names.emplace_back(entry.name);
  return names;
}

bool can_share(const Problem& problem, const Options& options) {
  const MethodEntry& method = method_for(problem, options);
  return method.shared && !(options.textbook && method.stepped) && !problem.source->info().sequential &&
         !problem.target->info().sequential;
}

Result solve(const Problem& problem, const Options& options) {
  Result result;
  run_job(options, [&](const Options& agreed) {
    const MethodEntry& method = method_for(problem, agreed);
    if (agreed.communicator != nullptr && agreed.communicator->size() > 1 && !can_share(problem, agreed)) {
      throw InputError(
          fmt::format("this solve by '{}' is sequential, and cannot be shared among ranks", method.name));
    }
    TaskOwner owner(problem, agreed);
    Task& task = owner.task();
    task.tolerance = options.tolerance.value_or(method.tolerance);
    result = drive(task, *method.make(task), std::string(method.name));
  });
  return result;
}

}  // namespace stot
