// Averaged SGD with no step to tune.
//
// Steps are preconditioned by a sketched Hessian, so their gain is a pure number: about B / N for a batch
// of B rows after N, the rate at which a running mean takes in news. The Hessian is taken at a smoothing
// near the gap between a row's best targets, where it resembles that of the problem at any smaller epsilon.

#include "entropic/newton_iteration.h"
#include "semi_dual/annealing.h"
#include "semi_dual/preconditioner.h"
#include "semi_dual/start.h"
#include "stochastic/row_feed.h"
#include "stochastic/sampled_method.h"

namespace stot {
namespace {

Vector clip_step(const Vector& step, double radius) { return step.cwiseMax(-radius).cwiseMin(radius); }

/// A factor on each target's step. Smoothing hides how stiff the border between two close targets is,
/// which shows as a gradient that swings by more than sampling explains.
class TargetGains {
 public:
  const Vector& update(const Vector& gradient, const Vector& weights, Index rows) {
    constexpr double kSignificant = 3;
    constexpr double kDown = 0.6;
    constexpr double kUp = 1.4;
    constexpr double kMost = 2;
    const Vector surprise = gradient.array() / (weights.array() / rows).sqrt();
    if (gains_.size() == 0) gains_.setOnes(surprise.size());
    for (Index j = 0; j < last_surprise_.size(); ++j) {
      const double agreement = surprise[j] * last_surprise_[j];
      if (std::abs(agreement) > kSignificant)
        gains_[j] = std::min(kMost, gains_[j] * (agreement < 0 ? kDown : kUp));
    }
    last_surprise_ = surprise;
    return gains_;
  }

  void exchange(Archive archive) {
    archive.field("gains", gains_);
    archive.field("last_surprise", last_surprise_);
  }

 private:
  Vector gains_;
  Vector last_surprise_;
};

class Asgd final : public SampledMethod {
 public:
  explicit Asgd(Task& task) : SampledMethod(task), feed_(problem()) { problem().reserve_sketches(2); }

 private:
  /// The Hessian is sketched again each time that the rows seen have grown by this factor.
  static constexpr Index kSketchGrowth = 8;

  void begin() override {
    const Start start = find_start(problem());
    potential_ = average_ = start.potential;
    spread_ = start.spread > 0 ? start.spread : std::max(problem().epsilon(), 1.0);
    smoothing_ = first_epsilon({.spread = spread_}, problem().epsilon());
    constexpr Index kLeastRows = 512;
    warm_rows_ = std::max(2 * problem().target().size(), kLeastRows);
    holds_start_ = start.given;
  }

  Standing advance(Index most_rows) override {
    if (annealing_) return anneal(std::min(warm_rows_, most_rows));
    if (!polishing_ && problem().epsilon() > 0 && seen_ / 2 >= problem().row_count().value_or(seen_)) {
      polishing_ = true;
      hessian_.reset();
      sketch_ = {};
      newton_.take_over(average_, smoothing_);
    }
    if (polishing_) return polish(most_rows);
    if (seen_ >= next_sketch_) return refresh_hessian(std::min(4 * warm_rows_, most_rows));
    return descend(most_rows);
  }

  Measurement measure_next(const Vector& potential, double epsilon, Index rows, Extras extras) {
    extras.sketch_key = static_cast<std::uint64_t>(position_);
    Measurement at = problem().measure(potential, epsilon, feed_.rows(position_, rows), extras);
    position_ += rows;
    return at;
  }

  /// The warm start: Newton steps on fresh batches, while the smoothing falls until a row has only a
  /// few targets.
  Standing anneal(Index rows) {
    const Measurement at = measure_next(potential_, smoothing_, rows, {.sketch = true, .squared_mass = true});
    const Standing standing{.epsilon = smoothing_, .value = at.value, .marginal_error = at.marginal_error};
    // What sampling alone adds to the marginal error.
    const double noise = at.rows == problem().row_count() ? 0 : at.squared_mass.cwiseSqrt().sum();
    const bool far_to_go = !holds_start_ && take_warm_step(at, noise);
    if (far_to_go && !found_ && std::isfinite(kLostRaise * smoothing_)) {
      smoothing_ *= kLostRaise;
      return standing;
    }
    found_ = true;

    constexpr double kSettledBelow = 0.4;
    constexpr Index kMostStageSteps = 12;
    if (at.marginal_error > kSettledBelow + noise && ++stage_steps_ < kMostStageSteps && !holds_start_)
      return standing;
    stage_steps_ = 0;
    constexpr double kSharpEntropy = 1.2;
    constexpr double kSharpest = 1e-9;
    const bool sharp =
        at.entropy <= std::min(kSharpEntropy, std::log(static_cast<double>(potential_.size())) / 3);
    if (smoothing_ > problem().epsilon() && !sharp && smoothing_ > kSharpest * spread_) {
      smoothing_ = halve_epsilon(smoothing_, problem().epsilon());
    } else {
      annealing_ = false;
      seen_ = rows;
      adopt_sketch(at, warm_rows_);
    }
    return standing;
  }

  /// Returns true if the step cannot reach as far as it should.
  bool take_warm_step(const Measurement& at, double noise) {
    // A sample's mass is often near zero by chance, which the logarithm would overrate.
    const double prior = std::min(1.0, noise * noise);
    const Measurement steadied{.mass = at.mass + prior * at.wanted, .wanted = (1 + prior) * at.wanted};
    const Sketch* sketch = at.sketch.get();
    const Vector correction =
        Preconditioner({&sketch, 1}, at.wanted, {}, smoothing_, problem().runtime().device, problem().ranks())
            .correction(at.wanted - at.mass, Preconditioner::damping(at.marginal_error));
    potential_ += smoothing_ * (steadied.log_ratio() + clip_step(correction, Preconditioner::kRadius));
    average_ = potential_;
    return at.marginal_error > kLostAbove || is_at_limit(at.log_ratio(), correction, at.wanted);
  }

  void adopt_sketch(const Measurement& at, Index rows_seen) {
    constexpr double kFinest = 0.01;
    // At epsilon 0, only this shows whether float32 resolves the gaps between a row's best targets.
    if (at.noise > std::max(problem().task().tolerance, kFinest) / 10) problem().raise_precision();
    hessian_.reset();
    sketch_ = std::move(*at.sketch);
    next_sketch_ = kSketchGrowth * rows_seen;
  }

  Standing refresh_hessian(Index rows) {
    adopt_sketch(measure_next(average_, smoothing_, rows, {.sketch = true}), seen_);
    return {.epsilon = problem().epsilon()};
  }

  /// Once a finite source has been seen twice, a pass tells more than a sample, and has no noise to average
  /// away. So the steps become Newton's, which can search.
  Standing polish(Index most_rows) {
    const Meter& meter = problem().task().meter;
    // What the budget has beyond `most_rows` is held back for the closing test.
    if (most_rows < problem().row_count()) meter.require(meter.pairs_left() + problem().pairs(1));
    const Measurement at = newton_.measure(problem());
    newton_.absorb(problem(), at);
    seen_ += at.rows;
    average_ = newton_.best();
    return {.epsilon = at.epsilon, .value = at.value, .marginal_error = std::sqrt(exact_chi_square(at))};
  }

  Standing descend(Index most_rows) {
    constexpr Index kBatchesSeen = 8;
    const Index rows =
        std::min({divide_up(seen_, kBatchesSeen), problem().row_count().value_or(most_rows), most_rows});
    const bool whole = rows == problem().row_count();
    const Measurement at = measure_next(potential_, problem().epsilon(), rows, {.squared_mass = !whole});
    seen_ += rows;
    if (!hessian_) {
      const Sketch* adopted = &sketch_;
      hessian_.emplace(std::span(&adopted, 1), at.wanted, Penalties{}, smoothing_, problem().runtime().device,
                       problem().ranks());
    }

    // A gain above one makes up for a Hessian that is too large, and the average for one too small.
    constexpr double kGain = 2.5;
    constexpr double kLongestStep = 2;
    const double share = static_cast<double>(rows) / seen_;
    const double floor = std::sqrt(static_cast<double>(potential_.size()) / seen_);
    const Vector gradient = at.wanted - at.mass;
    const Vector& gains = gains_.update(gradient, at.wanted, rows);
    const Vector step =
        gradient.cwiseProduct(gains).cwiseQuotient(at.wanted) +
        hessian_->correction(gradient.cwiseProduct(gains.cwiseMin(1)), Preconditioner::damping(3 * floor));
    potential_ += smoothing_ * clip_step(kGain * share * step, kLongestStep);
    // Weights that grow with N forget the start at no great price in variance.
    average_ += std::min(1.0, 2 * share) * (potential_ - average_);
    const double chi_square = whole ? exact_chi_square(at) : std::max(estimate_chi_square(at), floor * floor);
    return {.epsilon = problem().epsilon(), .value = at.value, .marginal_error = std::sqrt(chi_square)};
  }

  /// Anneals again, on batches large enough to see what the first ones missed.
  bool recover() override {
    constexpr Index kMostRecoveries = 2;
    constexpr Index kGrowth = 16;
    if (++recoveries_ > kMostRecoveries) return false;
    warm_rows_ *= kGrowth;
    potential_ = average_;
    smoothing_ = std::max(smoothing_, recoveries_ * spread_);
    annealing_ = true;
    holds_start_ = found_ = polishing_ = false;
    gains_ = {};
    seen_ = 0;
    return true;
  }

  const Vector& iterate() const override { return average_; }
  Index trained_rows() const override { return annealing_ ? 0 : seen_; }

  void exchange_iteration(Archive archive) override {
    archive.field("potential", potential_);
    archive.field("average", average_);
    archive.field("spread", spread_);
    archive.field("smoothing", smoothing_);
    archive.field("position", position_);
    archive.field("annealing", annealing_);
    archive.field("holds_start", holds_start_);
    archive.field("found", found_);
    archive.field("warm_rows", warm_rows_);
    archive.field("stage_steps", stage_steps_);
    archive.field("recoveries", recoveries_);
    archive.field("seen", seen_);
    archive.field("next_sketch", next_sketch_);
    archive.field("sketch", sketch_);
    gains_.exchange(archive.part("gains"));
    archive.field("polishing", polishing_);
    if (polishing_) newton_.exchange(archive.part("newton"));
  }

  RowFeed feed_;
  Vector potential_;
  Vector average_;
  double spread_ = 0;
  double smoothing_ = 0;
  Index position_ = 0;

  bool annealing_ = true;
  bool holds_start_ = false;  ///< The user's potential is kept, and only the smoothing is sought.
  bool found_ = false;
  Index warm_rows_ = 0;
  Index stage_steps_ = 0;
  Index recoveries_ = 0;

  Index seen_ = 0;
  Index next_sketch_ = 0;
  Sketch sketch_;
  TargetGains gains_;
  std::optional<Preconditioner> hessian_;

  bool polishing_ = false;
  NewtonIteration newton_;
};

}  // namespace

std::unique_ptr<Method> make_asgd(Task& task) {
  return task.options.textbook ? make_textbook_asgd(task) : std::make_unique<Asgd>(task);
}

}  // namespace stot
