#pragma once

#include <optional>

#include "apply/plan_rows.h"
#include "apply/sweeper.h"
#include "stot/solvers/transport.h"

namespace stot {

/// The rounding, in units of epsilon, that a share's exponent may suffer in the worst case.
constexpr double kShareAccuracy = 1e-3;

/// The factor by which a penalty on its marginal shrinks a c-transform into a potential.
inline double damping(double penalty, double epsilon) { return 1 / (1 + epsilon / penalty); }

/// One direction of a solved problem: answers an ApplyRequest for a batch.
class Mover {
 public:
  Mover(const Problem& problem, const Result& result, Direction direction, const Runtime& runtime);

  const Measure& destinations() const { return destinations_; }
  const Cost& cost() const { return cost_; }
  const Runtime& runtime() const { return runtime_; }
  bool keeps_mass() const { return std::isinf(softness_); }

  /// Must precede answer(). Throws an InputError for what cannot be answered.
  void prepare(const ApplyRequest& request);
  /// `uniforms` has one number in [0, 1) per row if the request samples.
  Applied answer(const Batch& rows, const Vector& uniforms);
  /// After a first answer: the rows per batch that the back end prefers, as far as memory allows; or 0.
  Index preferred_batch_rows(Index dimension);
  /// What each row sends in the plan: its weight, unless the problem is unbalanced.
  Vector row_masses(const Batch& rows);

 private:
  void load_forward(const Problem& problem, const Result& result);
  void load_reverse(const Problem& problem, const Result& result);
  Sweeper& sweeper(const Batch& rows);
  Vector masses_from(const Batch& rows, const Vector& transform) const;
  const Matrix& values() const {
    return request_.values != nullptr ? *request_.values : destinations_.points;
  }
  void answer_smooth(const Batch& rows, const Vector& uniforms, Applied& answers);
  void answer_sharp(const Batch& rows, const Vector& uniforms, Applied& answers);
  void answer_row(PlanRows::Entries entries, double weight, double uniform, Index i, Applied& answers) const;

  Cost cost_;
  double epsilon_;
  Runtime runtime_;
  MemoryBudget budget_;
  Measure destinations_;
  Vector potential_;
  double softness_ = 0;
  std::optional<PlanRows> plan_;
  std::optional<Sweeper> sweeper_;
  ApplyRequest request_;
};

/// Throws an InputError unless `result` has a potential and a plan that fit clouds of these sizes.
void check_result_fits(const Result& result, std::optional<Index> source_rows, Index target_rows);

}  // namespace stot
