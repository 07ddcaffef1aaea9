#include "apply/mover.h"

#include <fmt/format.h>

#include "stot/core/error.h"
#include "stot/core/pipeline.h"

namespace stot {

void check_result_fits(const Result& result, std::optional<Index> source_rows, Index target_rows) {
  if (result.potential.size() != target_rows) {
    throw InputError(fmt::format("the result's potential has {} entries, but the target has {} rows",
                                 result.potential.size(), target_rows));
  }
  if (!result.potential.allFinite()) throw InputError("the result's potential is not finite");
  const SparsePlan& plan = result.plan;
  if (plan.mass.size() == 0) return;
  if (plan.row.size() != plan.mass.size() || plan.col.size() != plan.mass.size() || plan.row.minCoeff() < 0 ||
      plan.col.minCoeff() < 0 || plan.col.maxCoeff() >= target_rows ||
      plan.row.maxCoeff() >= source_rows.value_or(result.source_potential.size())) {
    throw InputError("the result's plan does not fit the rows of the source and the target");
  }
}

Mover::Mover(const Problem& problem, const Result& result, Direction direction, const Runtime& runtime)
    : cost_(problem.cost), epsilon_(problem.epsilon), runtime_(runtime), budget_(runtime.memory) {
  const std::optional<Index> source_rows = problem.source ? problem.source->info().rows : std::nullopt;
  check_result_fits(result, source_rows, problem.target->info().rows.value_or(0));
  if (direction == Direction::forward) {
    load_forward(problem, result);
  } else {
    load_reverse(problem, result);
  }
}

void Mover::load_forward(const Problem& problem, const Result& result) {
  destinations_ = load_cloud(problem.target, cost_, "target", runtime_, budget_);
  potential_ = result.potential;
  softness_ = problem.unbalanced.source + epsilon_;
  if (result.plan.mass.size() == 0) return;
  if (cost_.kind() == Cost::Kind::matrix) {
    plan_.emplace(result.plan, result.plan.row.maxCoeff() + 1, potential_);
  } else if (problem.source) {
    plan_.emplace(result.plan, load_cloud(problem.source, cost_, "source", runtime_, budget_).points);
  } else {
    throw InputError("an exact plan needs the source that it was solved on");
  }
}

void Mover::load_reverse(const Problem& problem, const Result& result) {
  if (cost_.kind() == Cost::Kind::matrix) throw InputError("a cost matrix's result has no reverse direction");
  if (!problem.source) {
    throw InputError(
        "the reverse direction needs the source, which was endless or too large to be kept in "
        "the result; give a finite one");
  }
  check_same_dimension(*problem.source, *problem.target);
  Measure target = load_cloud(problem.target, cost_, "target", runtime_, budget_);
  destinations_ = load_cloud(problem.source, cost_, "source", runtime_, budget_);
  softness_ = problem.unbalanced.target + epsilon_;

  Sweeper forward(target, cost_, runtime_, mean_point(destinations_));
  forward.set_potential(result.potential, epsilon_, kShareAccuracy * epsilon_);
  const bool is_exact = result.plan.mass.size() > 0;
  potential_ = is_exact && result.source_potential.size() == destinations_.size()
                   ? result.source_potential
                   : damping(problem.unbalanced.source, epsilon_) * forward.transform(destinations_.batch());
  // At epsilon 0 all the rows that go to a target tie for it, so the potential alone would not do.
  if (epsilon_ == 0) {
    const SparsePlan plan = transposed(is_exact ? result.plan : plan_of_favourites(destinations_, forward));
    plan_.emplace(plan, std::move(target.points));
  }
  if (!cost_.is_symmetric()) {
    cost_ = Cost::custom(cost_.name(),
                         [tile = cost_.tile()](const auto& y, const auto& x, Eigen::Ref<Matrix> costs) {
                           Matrix forward_costs(x.rows(), y.rows());
                           tile(x, y, forward_costs);
                           costs = forward_costs.transpose();
                         });
  }
}

void Mover::prepare(const ApplyRequest& request) {
  if (request.top_k < 0) throw InputError(fmt::format("top-k must be positive, not {}", request.top_k));
  if (request.values != nullptr && request.values->rows() != destinations_.size()) {
    throw InputError(fmt::format("there are {} rows of values to average, but {} destinations",
                                 request.values->rows(), destinations_.size()));
  }
  request_ = request;
  request_.top_k = std::min(request.top_k, destinations_.size());
  if (request.map && values().cols() == 0) {
    throw InputError("a cost matrix's result has no target points to map onto");
  }
}

Sweeper& Mover::sweeper(const Batch& rows) {
  if (!sweeper_) {
    Vector centre;
    if (cost_.kind() != Cost::Kind::matrix) centre = rows.point_matrix().colwise().mean();
    sweeper_.emplace(destinations_, cost_, runtime_, centre);
    sweeper_->set_potential(potential_, epsilon_, kShareAccuracy * epsilon_);
  }
  return *sweeper_;
}

Index Mover::preferred_batch_rows(Index dimension) {
  constexpr Index kVectorsPerRow = 10;
  const Index numbers = kVectorsPerRow + 3 * request_.top_k + (request_.map ? values().cols() : 0);
  Index rows = sweeper_ ? sweeper_->preferred_batch_rows() : 0;
  while (rows > 0 &&
         stream_bytes(rows, dimension) + rows * numbers * Index{sizeof(double)} > budget_.left() / 2)
    rows /= 2;
  return rows;
}

Vector Mover::masses_from(const Batch& rows, const Vector& transform) const {
  if (keeps_mass()) return rows.weight_vector();
  return rows.weight_vector().array() * (-transform / softness_).array().exp();
}

Vector Mover::row_masses(const Batch& rows) {
  return masses_from(rows, keeps_mass() ? Vector() : sweeper(rows).transform(rows));
}

Applied Mover::answer(const Batch& rows, const Vector& uniforms) {
  Applied answers{.first_row = rows.first_row, .rows = rows.size};
  if (request_.top_k > 0) {
    answers.top.setConstant(rows.size, request_.top_k, -1);
    answers.top_mass.setZero(rows.size, request_.top_k);
  }
  if (request_.sample) answers.sampled.resize(rows.size);
  if (epsilon_ > 0) {
    answer_smooth(rows, uniforms, answers);
  } else {
    answer_sharp(rows, uniforms, answers);
  }
  return answers;
}

void Mover::answer_smooth(const Batch& rows, const Vector& uniforms, Applied& answers) {
  Sweeper& kernel = sweeper(rows);
  if (request_.assign) answers.assigned = kernel.favourites(rows);
  Vector transform(rows.size);
  Sweep outputs{.transform = transform.data()};
  if (request_.sample) {
    outputs.uniforms = uniforms.data();
    outputs.drawn = answers.sampled.data();
  }
  if (request_.map) {
    answers.mapped = kernel.averages(rows, values(), outputs);
  } else if (request_.sample || request_.top_k > 0) {
    kernel.sweep(rows, outputs);
  }
  if (request_.top_k == 0) return;
  Matrix reduced(rows.size, request_.top_k);
  kernel.top_k(rows, {.k = request_.top_k, .targets = answers.top.data(), .reduced_costs = reduced.data()});
  const Vector masses = masses_from(rows, transform);
  for (Index i = 0; i < rows.size; ++i) {
    for (Index k = 0; k < request_.top_k; ++k) {
      answers.top_mass(i, k) = masses[i] * std::exp(std::min(0.0, (transform[i] - reduced(i, k)) / epsilon_));
    }
  }
}

void Mover::answer_sharp(const Batch& rows, const Vector& uniforms, Applied& answers) {
  if (request_.assign) answers.assigned.resize(rows.size);
  if (request_.map) answers.mapped.setZero(rows.size, values().cols());
  const auto answer_at = [&](Index i, PlanRows::Entries entries) {
    answer_row(entries, rows.weights[i], request_.sample ? uniforms[i] : 0, i, answers);
  };
  std::vector<Index> unknown;
  for (Index i = 0; i < rows.size; ++i) {
    const auto entries = plan_ ? plan_->find(rows.point(i), rows.row_number(i)) : PlanRows::Entries{};
    if (entries.empty()) {
      unknown.push_back(i);
    } else {
      answer_at(i, entries);
    }
  }
  if (unknown.empty()) return;
  const IndexVector best = std::ssize(unknown) == rows.size
                               ? sweeper(rows).favourites(rows)
                               : sweeper(rows).favourites(GatheredRows(rows, unknown).batch());
  for (Index k = 0; k < best.size(); ++k) {
    const PlanRows::Entry whole{best[k], 1};
    answer_at(unknown[k], {&whole, 1});
  }
}

void Mover::answer_row(PlanRows::Entries entries, double weight, double uniform, Index i,
                       Applied& answers) const {
  if (request_.assign) answers.assigned[i] = entries[0].destination;
  for (Index k = 0; k < std::ssize(entries); ++k) {
    const auto [destination, share] = entries[k];
    if (request_.map) answers.mapped.row(i) += share * values().row(destination);
    if (k < request_.top_k) {
      answers.top(i, k) = destination;
      answers.top_mass(i, k) = weight * share;
    }
    if (request_.sample && uniform >= 0) answers.sampled[i] = destination;
    uniform -= share;
  }
}

}  // namespace stot
