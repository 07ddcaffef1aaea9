// Averaged SGD with no step to tune.
//
// Steps are preconditioned by a sketched Hessian, so their gain is a pure number: about B / N for a batch
// of B rows after N, the rate at which a running mean takes in news. The Hessian is taken at a smoothing
// near the gap between a row's best targets, where it resembles that of the problem at any smaller epsilon.

#include "semi_dual/preconditioner.h"
#include "semi_dual/start.h"
#include "stochastic/row_feed.h"
#include "stochastic/sampled_method.h"

namespace stot {
namespace {

double tune(const char* name, double value) {
  const char* s = getenv(name);
  return s ? atof(s) : value;
}

class Asgd final : public SampledMethod {
 public:
  explicit Asgd(Task& task) : SampledMethod(task), feed_(problem()) { problem().reserve_sketches(2); }

 private:
  void begin() override {
    const Start start = find_start(problem());
    potential_ = average_ = start.potential;
    spread_ = start.spread > 0 ? start.spread : std::max(problem().epsilon(), 1.0);
    smoothing_ = std::max(problem().epsilon(), first_epsilon({.spread = spread_}, 0));
    constexpr Index kLeastRows = 512;
    warm_rows_ = std::max(Index(tune("WR", 2) * problem().target().size()), kLeastRows);
    holds_start_ = start.given;
  }

  Standing advance(Index most_rows) override {
    if (annealing_) return anneal(std::min(warm_rows_, most_rows));
    if (seen_ >= next_sketch_) return refresh_hessian(std::min(Index(tune("SR", 2) * warm_rows_), most_rows));
    return descend(most_rows);
  }

  Measurement measure_next(const Vector& potential, double epsilon, Index rows, Extras extras) {
    extras.sketch_key = static_cast<std::uint64_t>(position_);
    Measurement at = problem().measure(potential, epsilon, feed_.rows(position_, rows), extras);
    position_ += rows;
    return at;
  }

  /// Newton steps on fresh batches, while the smoothing falls until a row has only a few targets.
  Standing anneal(Index rows) {
    Measurement at = measure_next(potential_, smoothing_, rows, {.sketch = true, .squared_mass = true});
    const Standing standing{.epsilon = smoothing_, .value = at.value, .marginal_error = at.marginal_error};
    // What sampling alone adds to the marginal error.
    const double noise = at.rows == problem().row_count() ? 0 : at.squared_mass.cwiseSqrt().sum();
    if (at.marginal_error > kLostAbove && !found_ && !holds_start_ &&
        std::isfinite(kLostRaise * smoothing_)) {
      smoothing_ *= kLostRaise;
      return standing;
    }
    found_ = true;
    const Sketch* sketch = at.sketch.get();
    if (!holds_start_) {
      const Preconditioner hessian({&sketch, 1}, at.wanted, {}, smoothing_);
      // A sample's mass is often near zero by chance, which the logarithm would overrate.
      Measurement steadied{.mass = at.mass + std::min(1.0, tune("ST", 1) * noise * noise) * at.wanted};
      steadied.wanted = (1 + std::min(1.0, tune("ST", 1) * noise * noise)) * at.wanted;
      potential_ +=
          smoothing_ *
          (steadied.log_ratio() +
           clip(hessian.correction(at.wanted - at.mass, Preconditioner::damping(at.marginal_error))) *
               tune("CG", 1));
      average_ = potential_;
    }
    constexpr Index kMostStageSteps = 12;
    if (at.marginal_error > tune("AB", 0.4) + noise && ++stage_steps_ < kMostStageSteps && !holds_start_)
      return standing;
    stage_steps_ = 0;
    const bool sharp =
        at.entropy < std::min(tune("EN", 1.2), std::log(static_cast<double>(potential_.size())) / 3);
    constexpr double kSharpest = 1e-9;
    if (smoothing_ > problem().epsilon() && !sharp && smoothing_ > kSharpest * spread_) {
      smoothing_ = halve_epsilon(smoothing_, problem().epsilon());
      return standing;
    }
    annealing_ = false;
    seen_ = rows;
    sketch_ = std::move(*at.sketch);
    hessian_.reset();
    next_sketch_ = tune("NS", 8) * warm_rows_;
    return standing;
  }

  Standing refresh_hessian(Index rows) {
    Measurement at = measure_next(average_, smoothing_, rows, {.sketch = true});
    sketch_ = std::move(*at.sketch);
    hessian_.reset();
    next_sketch_ = tune("NG", 8) * seen_;
    return {.epsilon = problem().epsilon()};
  }

  Standing descend(Index most_rows) {
    const double kGain = tune("GAIN", 3);
    const Index kBatchesPerDoubling = tune("BPD", 8);
    const Index whole = problem().row_count().value_or(most_rows);
    const Index rows = std::min({divide_up(seen_, kBatchesPerDoubling), whole, most_rows});
    const Measurement at = measure_next(potential_, problem().epsilon(), rows, {.squared_mass = true});
    const bool exact = at.rows == problem().row_count();
    if (!hessian_) {
      const Sketch* sketch = &sketch_;
      hessian_.emplace(std::span(&sketch, 1), at.wanted, Penalties{}, smoothing_);
    }
    seen_ += rows;
    const double share = static_cast<double>(rows) / seen_;
    // A whole pass has no noise to average away, but at epsilon 0 its mass jumps.
    const double gain = exact && problem().epsilon() > 0 ? std::max(0.5, kGain * share) : kGain * share;
    const Vector gradient = at.wanted - at.mass;
    const double error = std::sqrt(static_cast<double>(potential_.size()) / seen_);
    potential_ +=
        smoothing_ *
        clip(gain * (gradient.cwiseQuotient(at.wanted) +
                     hessian_->correction(gradient, tune("DM", 1) * Preconditioner::damping(error))),
             tune("CL", 2));
    // Weights that grow with N forget the start at no great price in variance.
    average_ +=
        std::min(1.0, exact && problem().epsilon() > 0 ? 1 : tune("AV", 2) * share) * (potential_ - average_);
    const double estimate =
        exact ? at.marginal_error : std::sqrt(std::max(estimate_chi_square(at), error * error));
    return {.epsilon = problem().epsilon(), .value = at.value, .marginal_error = estimate};
  }

  static Vector clip(const Vector& step, double radius = Preconditioner::kRadius) {
    return step.cwiseMax(-radius).cwiseMin(radius);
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
    holds_start_ = false;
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
  std::optional<Preconditioner> hessian_;
};

}  // namespace

std::unique_ptr<Method> make_asgd(Task& task) {
  return task.options.textbook ? make_textbook_asgd(task) : std::make_unique<Asgd>(task);
}

}  // namespace stot
