#include "entropic/newton_iteration.h"

#include "entropic/coarse_start.h"
#include "semi_dual/preconditioner.h"
#include "semi_dual/start.h"

namespace stot {
namespace {

constexpr Index kSampleGrowth = 8;

/// A sample is worth its steps only if it is a small part of the source.
Index worthwhile_sample(Index rows, Index most) { return rows <= most ? rows : 0; }

/// A sample that the memory cannot hold is streamed, in stripes. Those could miss a few rows of most of the
/// weight.
Index most_streamed_rows(const SemiDual& problem) {
  constexpr double kMostUneven = 1000;
  const Survey& rows = problem.rows().survey;
  return rows.largest_weight * rows.rows > kMostUneven * rows.total_weight ? 0 : rows.rows / 6;
}

/// Several rows per target, or else a thin sample, which reaches all targets while epsilon is large.
Index first_sample(SemiDual& problem, Index most) {
  constexpr Index kLeastFullSample = 2048;
  const Index full = std::max(kSampleGrowth * problem.target().size(), kLeastFullSample);
  if (full <= std::max(most, most_streamed_rows(problem))) return full;
  // A pass over remembered costs is cheaper than computing those of a sample of long rows.
  constexpr Index kLongRow = 256;
  const Index remembered = problem.backend().bytes_to_remember(*problem.row_count());
  if (problem.target().dimension() >= kLongRow && remembered > 0 && remembered < problem.task().memory.left())
    return 0;
  constexpr Index kLeastThinSample = 256;
  const Index thin = *problem.row_count() / kSampleGrowth;
  return thin >= kLeastThinSample ? worthwhile_sample(thin, most) : 0;
}

/// How many of the measured rows share in a typical target, from the plan's mutual information.
double rows_per_target(const Measurement& at) {
  const double total = at.mass.sum();
  const Eigen::ArrayXd shares = (at.mass.array() / total).max(std::numeric_limits<double>::min());
  return at.rows * std::exp(at.entropy / total + (shares * shares.log()).sum());
}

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

void NewtonIteration::begin(SemiDual& problem) {
  if (const auto coarse = find_coarse_start(problem)) {
    // Lone points, which merging misplaces, may have far to go while all others are nearly right.
    constexpr Index kPatience = 10;
    take_over(coarse->potential, coarse->epsilon);
    annealing_ = Annealing(coarse->epsilon, kPatience);
    return;
  }
  const Start start = find_start(problem);
  take_over(start.potential, problem.epsilon());
  if (start.given) return;
  annealing_ = Annealing(first_epsilon(start, problem.epsilon()), 1);
  // At a large epsilon the problem is well conditioned as it is.
  constexpr double kWellConditionedSpread = 3;
  sketches_ = start.spread > kWellConditionedSpread * problem.epsilon();
  const Index row_bytes = (problem.rows().source->info().dimension + 4) * Index{sizeof(double)};
  most_sample_rows_ = std::min(*problem.row_count() / 3, problem.task().memory.left() / 2 / row_bytes);
  sample_rows_ = first_sample(problem, most_sample_rows_);
}

void NewtonIteration::take_over(const Vector& potential, double epsilon) {
  constexpr Index kPatience = 3;
  *this = {};
  proposal_ = potential;
  annealing_ = Annealing(epsilon, kPatience);
  radii_ = Vector::Constant(potential.size(), Preconditioner::kRadius);
}

std::vector<RowRange> NewtonIteration::stripes(const SemiDual& problem) const {
  if (sample_rows_ <= most_sample_rows_) return {};
  // One block more than fits keeps them within sample_rows_.
  const Index blocks = divide_up(*problem.row_count(), sample_rows_) + 1;
  return deal_rows(*problem.row_count(), blocks, 0, problem.key("warm-up", sample_rows_));
}

Measurement NewtonIteration::measure(SemiDual& problem) {
  const Extras extras{.sketch = sketches_,
                      .sketch_key = static_cast<std::uint64_t>(measurements_),
                      .sketch_boost = sketch_boost_};
  if (!warming_up()) {
    sample_ = {};
    problem.expect_repeated_passes();
    return problem.measure(proposal_, epsilon(), {}, extras);
  }
  if (const std::vector<RowRange> ranges = stripes(problem); !ranges.empty()) {
    sample_ = {};
    const double factor = static_cast<double>(*problem.row_count()) / sample_rows_;
    Measurement at =
        problem.measure(proposal_, epsilon(), {.ranges = ranges, .weight_factor = factor}, extras);
    if (at.weight > 0) return at;
    // The stripes fell between the rows that have weight.
    problem.task().meter.require(problem.pairs(*problem.row_count()));
    return problem.measure(proposal_, epsilon(), {}, extras);
  }
  if (problem.ranks().sum(static_cast<double>(sample_.measure.size())) != sample_rows_) {
    sample_ = {};
    sample_ = sample_own_rows(problem.rows(), sample_rows_, problem.key("warm-up", sample_rows_),
                              problem.runtime());
  }
  const Batch batch = sample_.batch();
  return problem.measure(proposal_, epsilon(), {.batch = &batch}, extras);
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
  constexpr double kFastEnough = 0.25;
  if (sketches_) {
    sketch_boost_ = problem.next_boost(sketch_boost_, std::ssize(at.sketch->entries), at.rows);
  } else {
    sketches_ = at.marginal_error > kAnnealBelow ||
                (comparable_ && at.marginal_error > kFastEnough * base_.marginal_error);
  }
  if (improves(at)) {
    plan_step(problem, at);
    proposal_ = step_end();
    plan_stage(problem, at);
  } else {
    shorten(at);
    proposal_ = step_end();
  }
}

Vector NewtonIteration::step_end() const {
  return base_.potential + base_.epsilon * (sinkhorn_step_ + reach_ * correction_);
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

  // Where the plan falls apart into pieces, less damping would blow the masses' rounding up to a full step.
  const double error = std::max(at.marginal_error, at.noise > 0 ? 1e-6 : 1e-14);
  const Vector damping =
      radii_.unaryExpr([&](double radius) { return Preconditioner::damping(error, radius); });
  const Vector previous = reach_ * correction_;
  correction_.setZero(at.mass.size());
  if (const Sketch* sketch = at.sketch.get(); sketch != nullptr) {
    correction_ = Preconditioner({&sketch, 1}, shifted.wanted, penalties, at.epsilon,
                                 problem.runtime().device, problem.ranks())
                      .correction(shifted.wanted - shifted.mass, damping);
  }
  adapt_radii(previous);
  // One limit for all: different ones would tear apart a cluster that has to move as a whole.
  correction_ = correction_.cwiseMax(-Preconditioner::kRadius).cwiseMin(Preconditioner::kRadius);
  sinkhorn_step_ = shifted.log_ratio().array() / (1 + at.epsilon / penalties.target) + shift / at.epsilon;
  reach_ = 1;
}

void NewtonIteration::adapt_radii(const Vector& previous_correction) {
  constexpr double kGoesOn = 0.5;
  constexpr double kTurnsBack = -0.3;
  for (Index j = 0; j < previous_correction.size(); ++j) {
    const double ratio = correction_[j] / previous_correction[j];
    if (ratio > kGoesOn && std::abs(correction_[j]) > radii_[j] / 4 && reach_ == 1) {
      radii_[j] = std::min(2 * radii_[j], Preconditioner::kRadius);
    } else if (ratio < kTurnsBack && comparable_) {
      radii_[j] = std::max(1.0, std::min(radii_[j] / 2, 2 * std::abs(previous_correction[j])));
    }
  }
}

void NewtonIteration::plan_stage(const SemiDual& problem, const Measurement& at) {
  // An unbalanced problem may give up on a target, and its shift is no part of the step.
  const Vector weights = at.wanted / std::max(at.wanted.sum(), std::numeric_limits<double>::min());
  const Vector local_step = sinkhorn_step_.array() - balancing_shift(at, problem.penalties()) / at.epsilon;
  const Annealing::Step step{at.marginal_error, step_length(local_step + correction_, weights),
                             is_at_limit(local_step, correction_, weights)};
  const Annealing::Move move = annealing_.observe(step, problem.epsilon(), proposal_);
  comparable_ = move == Annealing::Move::stay;
  if (move == Annealing::Move::rise) {
    radii_.setConstant(Preconditioner::kRadius);
    sketch_boost_ = 1;
  }
  constexpr double kLeastRowsPerTarget = 150;
  const bool thin = warming_up() && sample_rows_ < kSampleGrowth * problem.target().size();
  if (thin && !(rows_per_target(at) >= kLeastRowsPerTarget)) {
    sample_rows_ = 0;
    sketch_boost_ = 1;
    comparable_ = false;
  }
  constexpr double kGrowBelow = 0.15;
  constexpr Index kMostSampleSteps = 4;
  if (!comparable_ || !warming_up() || epsilon() != problem.epsilon()) return;
  if (at.marginal_error >= kGrowBelow && ++sample_steps_ < kMostSampleSteps) return;
  sample_rows_ = worthwhile_sample(kSampleGrowth * sample_rows_,
                                   std::max(most_sample_rows_ / 2, most_streamed_rows(problem)));
  sample_steps_ = 0;
  sketch_boost_ = 1;
  comparable_ = false;
}

void NewtonIteration::exchange(Archive archive) {
  archive.field("proposal", proposal_);
  annealing_.exchange(archive.part("annealing"));
  archive.field("sample_rows", sample_rows_);
  archive.field("most_sample_rows", most_sample_rows_);
  archive.field("measurements", measurements_);
  archive.field("sample_steps", sample_steps_);
  archive.field("sketch_boost", sketch_boost_);
  base_.exchange(archive.part("base"));
  archive.field("sketches", sketches_);
  archive.field("comparable", comparable_);
  archive.field("sinkhorn_step", sinkhorn_step_);
  archive.field("correction", correction_);
  archive.field("radii", radii_);
  archive.field("reach", reach_);
}

}  // namespace stot
