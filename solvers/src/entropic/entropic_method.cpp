#include "entropic/entropic_method.h"

#include "stot/core/error.h"

namespace stot {

Standing EntropicMethod::step() {
  if (!begun_) {
    begin();
    begun_ = true;
  }
  return certificate_due_ ? certify() : advance();
}

void EntropicMethod::require_rows(Index rows, bool conclusive) const {
  const Meter& meter = problem_.task().meter;
  const double pass = problem_.pairs(*problem_.row_count());
  // Under a budget of less than two passes, the last pass would leave no room to iterate, and is extra.
  const bool reserve = !conclusive && meter.pairs_allowed() >= 2 * pass;
  meter.require(problem_.pairs(rows) + (reserve ? pass : 0));
}

double EntropicMethod::allowed_gap() const {
  const double allowed = problem_.task().tolerance * std::abs(certificate_.value) - 2 * measured_.rounding;
  // Only float64's rounding is an excuse.
  return measured_.noise == 0 ? std::max(allowed, 2 * measured_.rounding) : allowed;
}

bool EntropicMethod::converged() const {
  const double tolerance = problem_.task().tolerance;
  return tolerance > 0 && certificate_.marginal_error + measured_.noise <= tolerance &&
         certificate_.gap <= allowed_gap();
}

void EntropicMethod::record(const Measurement& at) {
  measured_ = at.without_sketch();
  certificate_ = certify_roughly(problem_, at);
}

Standing EntropicMethod::standing(Standing::Verdict verdict) const {
  return {verdict, measured_.epsilon, certificate_.value, certificate_.marginal_error};
}

Standing EntropicMethod::judge(const Measurement& at) {
  if (at.epsilon != problem_.epsilon() || !std::isfinite(at.value + at.marginal_error)) {
    return {.epsilon = at.epsilon, .value = at.value, .marginal_error = at.marginal_error};
  }
  record(at);
  // With swapped roles, only the pass for the bounds measures the potential that the user gets.
  if (converged() && !problem_.swapped()) return standing(Standing::Verdict::converged);
  const bool error_is_met = at.marginal_error + at.noise <= problem_.task().tolerance;
  constexpr double kMargin = 1.1;
  certificate_due_ = error_is_met && problem_.penalties().balanced() &&
                     (converged() || kMargin * gap_per_error_ * at.marginal_error <= allowed_gap());
  return standing(certificate_due_ ? Standing::Verdict::running
                                   : watch(at.value, at.rounding, at.marginal_error));
}

Standing EntropicMethod::certify() {
  require_rows(*problem_.row_count(), true);
  certificate_ = certify_by_sweep(problem_, measured_);
  certificate_due_ = false;
  if (converged()) return standing(Standing::Verdict::converged);
  gap_per_error_ = certificate_.gap / measured_.marginal_error;
  // The gap asks for a smaller error than the tolerance does, and float32 may not resolve that.
  constexpr double kNoiseMargin = 4;
  if (kNoiseMargin * measured_.noise * gap_per_error_ > allowed_gap()) problem_.raise_precision();
  return standing(watch(measured_.value, measured_.rounding, measured_.marginal_error));
}

Standing::Verdict EntropicMethod::watch(double value, double rounding, double error) {
  if (!stall_watch_.observe(value, rounding, error) || problem_.task().runs_to_budget())
    return Standing::Verdict::running;
  if (!problem_.raise_precision()) return Standing::Verdict::stalled;
  stall_watch_ = {};
  return Standing::Verdict::running;
}

Vector EntropicMethod::potential() {
  if (!begun_) return Vector::Zero(problem_.task().target.survey.rows);
  // With swapped roles, the last pass left the user's potential behind. Another would be charged.
  if (problem_.swapped()) return problem_.to_user(measured_.potential, measured_.transforms, false);
  return problem_.to_user(iterate(), {}, false);
}

void EntropicMethod::finish(Result& result, bool may_work) {
  Meter& meter = problem_.task().meter;
  const double pass = problem_.pairs(*problem_.row_count());
  meter.begin_finishing(may_work);
  try {
    if (!begun_) begin();
    begun_ = true;
    const bool outdated =
        !result.converged() && measured_.potential.size() > 0 && measured_.potential != iterate();
    if (measured_.empty() || (outdated && meter.pairs_left() >= pass))
      record(problem_.measure(iterate(), problem_.epsilon()));
    if (!result.converged() && !certificate_.swept && problem_.penalties().balanced() &&
        meter.pairs_left() >= pass) {
      certificate_ = certify_by_sweep(problem_, measured_);
    }
  } catch (const BudgetSpent&) {
    // The moment that a stop leaves for this was too short. What was known before still holds.
  }
  if (measured_.empty()) {
    result.potential = potential();
    return;
  }
  result.potential = problem_.to_user(measured_.potential, measured_.transforms, true);
  result.value = certificate_.value;
  result.marginal_error = certificate_.marginal_error;
  result.transport_cost = problem_.transport_cost(measured_);
  result.lower_bound = certificate_.value - measured_.rounding;
  if (std::isfinite(certificate_.gap))
    result.upper_bound = certificate_.value + certificate_.gap + measured_.rounding;
}

void EntropicMethod::exchange(Archive archive) {
  archive.field("begun", begun_);
  problem_.exchange(archive.part("problem"));
  measured_.exchange(archive.part("measured"));
  certificate_.exchange(archive.part("certificate"));
  archive.field("certificate_due", certificate_due_);
  archive.field("gap_per_error", gap_per_error_);
  stall_watch_.exchange(archive.part("stall"));
  exchange_iteration(archive.part("iteration"));
}

}  // namespace stot
