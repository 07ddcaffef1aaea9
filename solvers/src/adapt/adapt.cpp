#include "stot/solvers/adapt.h"

#include <fmt/format.h>

#include "adapt/class_regulariser.h"
#include "stot/core/error.h"
#include "stot/solvers/transport.h"

namespace stot {
namespace {

constexpr double kAdaptEpsilonShare = 0.1;

void check_labels(const IndexVector& labels, const Source& rows) {
  if (labels.size() != rows.info().rows) {
    throw InputError(fmt::format("there are {} labels, but {} has {} rows", labels.size(), rows.info().name,
                                 rows.info().rows ? std::to_string(*rows.info().rows) : "endless"));
  }
}

void check_class_regularisation(const IndexVector& labels, const AdaptOptions& options) {
  const double strength = options.class_regularisation;
  if (!(strength >= 0 && strength < 1)) {
    throw InputError(fmt::format("class regularisation must be at least 0 and below 1, not {}", strength));
  }
  if (strength == 0) return;
  if (options.epsilon == 0) throw InputError("class regularisation needs a positive epsilon");
  if (labels.size() == 0) throw InputError("class regularisation needs the source's labels");
  if (labels.minCoeff() < 0 || labels.maxCoeff() >= std::max<Index>(labels.size(), 1 << 16)) {
    throw InputError("class regularisation needs the classes numbered from 0");
  }
}

double usual_epsilon(const Problem& problem, const Runtime& runtime) {
  const double mean = problem.cost.is_non_negative() ? mean_cost(problem, runtime) : 0;
  return mean > 0 ? kAdaptEpsilonShare * mean : suggest_epsilon(problem, runtime);
}

void solve_and_map(Adaptation& adaptation, const AdaptOptions& options) {
  const Runtime& runtime = options.solver.runtime;
  const Problem& given = adaptation.problem;
  MemoryBudget budget(runtime.memory);
  const Cloud source = load_cloud(given.source, given.cost, "source", runtime, budget);
  const Cloud target = load_cloud(given.target, given.cost, "target", runtime, budget);
  budget.require(source.points.size() * Index{sizeof(double)}, "the mapped source");
  Problem loaded = given;
  loaded.source = view_cloud(source, given.source->info().name);
  loaded.target = view_cloud(target, given.target->info().name);
  loaded.epsilon = adaptation.problem.epsilon =
      options.epsilon ? *options.epsilon : usual_epsilon(loaded, runtime);

  Options solver = options.solver;
  solver.runtime.memory = budget.left();
  adaptation.result = solve(loaded, solver);
  runtime.check_cancelled();
  if (options.class_regularisation > 0) {
    Sweeper sweeper(target, given.cost, runtime, mean_point(source));
    regularise_by_class(adaptation, source, sweeper, options, budget);
  } else {
    adaptation.mapped_source =
        Transport(loaded, adaptation.result, Direction::forward, runtime).map(*loaded.source);
  }
}

}  // namespace

Adaptation adapt(const SourcePtr& source, const IndexVector& source_labels, const SourcePtr& target,
                 const AdaptOptions& options) {
  if (source_labels.size() > 0) check_labels(source_labels, *source);
  check_class_regularisation(source_labels, options);
  check_same_dimension(*source, *target);
  Adaptation adaptation{.problem = {source, target, options.cost, 0, options.unbalanced},
                        .source_labels = source_labels};
  with_threads(options.solver.runtime.threads, [&] { solve_and_map(adaptation, options); });
  return adaptation;
}

Matrix map_rows(const Adaptation& adaptation, const Source& rows, const Runtime& runtime) {
  const Problem& problem = adaptation.problem;
  const Matrix& potentials = adaptation.class_potentials;
  if (potentials.size() == 0)
    return Transport(problem, adaptation.result, Direction::forward, runtime).map(rows);
  const IndexVector labels =
      nearest_labels(problem.source, adaptation.source_labels, rows, problem.cost, runtime);
  if (labels.size() == 0) return Matrix(0, rows.info().dimension);
  Matrix mapped;
  with_threads(runtime.threads, [&] {
    MemoryBudget budget(runtime.memory);
    const Cloud target = load_cloud(problem.target, problem.cost, "target", runtime, budget);
    if (potentials.cols() != target.size() || labels.minCoeff() < 0 ||
        labels.maxCoeff() >= potentials.rows()) {
      throw InputError("the class potentials do not fit the labels and the target");
    }
    const Cloud points = load_cloud(SourcePtr(SourcePtr(), &rows), problem.cost, "input", runtime, budget);
    Sweeper sweeper(target, problem.cost, runtime, mean_point(points));
    mapped = RowsByClass(points.batch(), labels, potentials.rows()).map(sweeper, potentials, problem.epsilon);
  });
  return mapped;
}

IndexVector nearest_labels(const SourcePtr& examples, const IndexVector& labels, const Source& rows,
                           const Cost& cost, const Runtime& runtime) {
  check_labels(labels, *examples);
  // Transport at a zero potential goes to the nearest point.
  const Problem problem{.target = examples, .cost = cost};
  const Result flat{.potential = Vector::Zero(labels.size())};
  return labels(Transport(problem, flat, Direction::forward, runtime).assign(rows));
}

IndexVector classify(const Adaptation& adaptation, const Source& rows, const Runtime& runtime) {
  const Matrix& mapped = adaptation.mapped_source;
  // A source row without weight is no example.
  Vector weights = Vector::Ones(mapped.rows());
  if (adaptation.problem.source) adaptation.problem.source->read_weights({0, mapped.rows()}, weights.data());
  return nearest_labels(
      view_source(mapped.data(), mapped.rows(), mapped.cols(), weights, "the mapped source"),
      adaptation.source_labels, rows, adaptation.problem.cost, runtime);
}

}  // namespace stot
