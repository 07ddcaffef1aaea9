#include "entropic/newton_iteration.h"

#include "semi_dual/preconditioner.h"

namespace stot {
namespace {

constexpr Index kSampleGrowth = 8;

/// A sample is worth its steps only if it is a small part of the source.
Index worthwhile_sample(Index rows, Index most) { return rows <= most ? rows : 0; }

/// Adding a constant to the potential changes only the total mass of an unbalanced plan. This is the
/// constant that makes both sides agree on it.
double balancing_shift(const Measurement& at, const Penalties& penalties) {
  if (penalties.balanced()) return 0;
  constexpr double kTiny = 1e-300;
  const double log_ratio =
      std::log(std::max(at.wanted.sum(), kTiny)) - std::log(std::max(at.mass.sum(), kTiny));
  return log_ratio / (1 / (penalties.source + at.epsilon) + 1 / penalties.target);
}

}  // namespace

void NewtonIteration::begin(SemiDual& problem, const Start& start) {
  take_over(start.potential, first_epsilon(start, problem.epsilon()), false);
  if (start.given) return;
  constexpr Index kLeastSample = 2048;
  const Index row_bytes = (problem.rows().source->info().dimension + 4) * Index{sizeof(double)};
  most_sample_rows_ = std::min(*problem.row_count() / 3, problem.task().memory.left() / 2 / row_bytes);
  sample_rows_ =
      worthwhile_sample(std::max(kSampleGrowth * problem.target().size(), kLeastSample), most_sample_rows_);
}

void NewtonIteration::take_over(const Vector& potential, double epsilon, bool trusted) {
  *this = {};
  proposal_ = potential;
  epsilon_ = epsilon;
  radius_ = Preconditioner::kRadius;
  trusts_start_ = trusted;
}

Measurement NewtonIteration::measure(SemiDual& problem) {
  const Extras extras{.sketch = true, .sketch_key = static_cast<std::uint64_t>(measurements_)};
  if (!warming_up()) {
    sample_ = {};
    problem.expect_repeated_passes();
    return problem.measure(proposal_, epsilon_, {}, extras);
  }
  if (sample_.measure.size() != sample_rows_) {
    sample_ = {};
    sample_ =
        sample_rows(problem.rows(), sample_rows_, problem.key("warm-up", sample_rows_), problem.runtime());
  }
  const Batch batch = sample_.batch();
  return problem.measure(proposal_, epsilon_, {.batch = &batch}, extras);
}

bool NewtonIteration::improves(const Measurement& at) const {
  if (!std::isfinite(at.value + at.marginal_error)) return base_.empty();
  // Sinkhorn's step alone cannot make things worse.
  if (!comparable_ || reach_ == 0) return true;
  const double gain = at.value - base_.value;
  if (std::abs(gain) > at.rounding + base_.rounding) return gain > 0;
  // Rounding hides the gain, but the slopes at both ends still show it.
  const double slopes = (at.wanted - at.mass + base_.wanted - base_.mass).dot(at.potential - base_.potential);
  return slopes > 0 || at.marginal_error < base_.marginal_error;
}

void NewtonIteration::absorb(SemiDual& problem, const Measurement& at) {
  ++measurements_;
  if (!trusts_start_ && at.marginal_error > kLostAbove && std::isfinite(kLostRaise * epsilon_) &&
      problem.penalties().balanced()) {
    epsilon_ *= kLostRaise;
    return;
  }
  trusts_start_ = true;
  if (!improves(at)) {
    shorten(at);
    propose();
    return;
  }
  if (comparable_) adapt_radius(at);
  plan_step(problem, at);
  plan_stage(problem, at);
  propose();
}

void NewtonIteration::adapt_radius(const Measurement& at) {
  const double before = (base_.wanted - base_.mass).dot(correction_);
  const double after = (at.wanted - at.mass).dot(correction_);
  constexpr double kLeastRadius = 1;
  if (reach_ < 1) {
    radius_ = std::max(kLeastRadius, std::min(radius_, 2 * reach_ * correction_.lpNorm<Eigen::Infinity>()));
  } else if (before > 0 && after > 0.6 * before && correction_.lpNorm<Eigen::Infinity>() > radius_ / 8) {
    // The slope hardly fell: mass must cross a gap, and the objective is flat all the way.
    radius_ *= after > 0.9 * before ? 4 : 2;
  } else if (radius_ < Preconditioner::kRadius) {
    radius_ *= 2;
  }
}

void NewtonIteration::shorten(const Measurement& at) {
  // Where the tangents at both ends meet. The objective is concave, and nearly that angular when it fails.
  const Vector step = at.potential - base_.potential;
  const double before = (base_.wanted - base_.mass).dot(step);
  const double after = (at.wanted - at.mass).dot(step);
  const double meeting = (at.value - base_.value - after) / (before - after);
  reach_ *= std::isfinite(meeting) ? std::clamp(0.9 * meeting, 0.1, 0.5) : 0.1;
  constexpr double kNegligible = 0.02;
  if (reach_ * std::max(1.0, correction_.lpNorm<Eigen::Infinity>()) < kNegligible) reach_ = 0;
}

void NewtonIteration::plan_step(const SemiDual& problem, const Measurement& at) {
  const Penalties& penalties = problem.penalties();
  base_ = at.without_sketch();
  Measurement shifted{.mass = at.mass, .wanted = at.wanted};
  const double shift = balancing_shift(at, penalties);
  const double row_growth = std::exp(shift / (penalties.source + at.epsilon));
  shifted.wanted *= std::exp(-shift / penalties.target) / row_growth;

  const double damping = Preconditioner::damping(at.marginal_error * Preconditioner::kRadius / radius_);
  const Sketch* sketch = at.sketch.get();
  const Preconditioner hessian({&sketch, 1}, shifted.wanted, penalties, at.epsilon);
  correction_ = hessian.correction(shifted.wanted - shifted.mass, damping);
  if (!correction_.allFinite()) correction_.setZero();
  if (penalties.balanced())
    correction_.array() -= problem.weights().dot(correction_.cwiseMax(-radius_).cwiseMin(radius_));
  correction_ = correction_.cwiseMax(-radius_).cwiseMin(radius_);
  sinkhorn_step_ = shifted.log_ratio().array() / (1 + at.epsilon / penalties.target) + shift / at.epsilon;
  reach_ = 1;
}

void NewtonIteration::plan_stage(const SemiDual& problem, const Measurement& at) {
  constexpr double kGrowBelow = 0.15;
  constexpr Index kMostSampleSteps = 4;
  comparable_ = false;
  ++stage_steps_;
  constexpr Index kMostStageSteps = 40;
  if (epsilon_ > problem.epsilon() && (at.marginal_error < kAnnealBelow || stage_steps_ >= kMostStageSteps)) {
    epsilon_ = halve_epsilon(epsilon_, problem.epsilon());
  } else if (warming_up() && epsilon_ == problem.epsilon() &&
             (at.marginal_error < kGrowBelow || stage_steps_ >= kMostSampleSteps)) {
    sample_rows_ = worthwhile_sample(kSampleGrowth * sample_rows_, most_sample_rows_ / 2);
  } else {
    comparable_ = true;
    return;
  }
  stage_steps_ = 0;
}

void NewtonIteration::propose() {
  proposal_ = base_.potential + base_.epsilon * (sinkhorn_step_ + reach_ * correction_);
}

void NewtonIteration::exchange(Archive archive) {
  archive.field("proposal", proposal_);
  archive.field("epsilon", epsilon_);
  archive.field("sample_rows", sample_rows_);
  archive.field("most_sample_rows", most_sample_rows_);
  archive.field("measurements", measurements_);
  archive.field("stage_steps", stage_steps_);
  archive.field("trusts_start", trusts_start_);
  base_.exchange(archive.part("base"));
  archive.field("comparable", comparable_);
  archive.field("sinkhorn_step", sinkhorn_step_);
  archive.field("correction", correction_);
  archive.field("radius", radius_);
  archive.field("reach", reach_);
}

}  // namespace stot
