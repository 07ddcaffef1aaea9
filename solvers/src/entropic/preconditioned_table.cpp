#include <utility>

#include "entropic/gradient_table.h"
#include "entropic/newton.h"
#include "semi_dual/preconditioner.h"
#include "semi_dual/start.h"

namespace stot {
namespace {

/// Each block keeps its last mass and sketch. An epoch that makes things worse is undone and the step
/// halved. If that happens again, progress crawls or a target has far to go, Newton's method, which can
/// search, takes over.
class PreconditionedTable final : public Newton {
 public:
  PreconditionedTable(Task& task, const TableRule& rule) : Newton(task, false, 2), rule_(rule) {
    constexpr Index kMostBlocks = 8;
    const Index block_bytes = 4 * problem().target().size() * Index{sizeof(double)};
    const Index blocks =
        std::clamp<Index>(task.memory.left() / block_bytes, 1, std::min(kMostBlocks, *problem().row_count()));
    task.memory.require(blocks * block_bytes, "the gradient table");
    deal_blocks(blocks);
  }

 private:
  enum Phase { kWarmUp, kEpochs, kNewton };

  void deal_blocks(Index blocks) {
    table_.resize(blocks);
    ranges_.resize(blocks);
    for (Index block = 0; block < blocks; ++block)
      ranges_[block] = deal_rows(*problem().row_count(), blocks, block, problem().key("blocks"));
  }

  Standing advance() override {
    if (phase_ == kWarmUp && !newton().warming_up()) {
      restart(newton().proposal(), newton().epsilon());
      phase_ = kEpochs;
    }
    if (phase_ != kEpochs) return Newton::advance();
    problem().expect_repeated_passes();
    return test_due_ ? test() : refresh_block();
  }

  const Vector& iterate() const override { return phase_ == kEpochs ? potential_ : Newton::iterate(); }

  /// The table is filled again before the next step.
  void restart(const Vector& potential, double epsilon) {
    potential_ = epoch_start_ = potential;
    epsilon_ = epoch_epsilon_ = epsilon;
    turn_ = 0;
    epoch_error_ = stage_error_ = std::numeric_limits<double>::infinity();
    std::fill(table_.begin(), table_.end(), Measurement{});
  }

  Measurement table_sum() const {
    Measurement sum{.potential = potential_, .epsilon = epsilon_, .mass = Vector::Zero(potential_.size())};
    for (const Measurement& block : table_) {
      sum.mass += block.mass;
      sum.magnitude += block.magnitude;
      // Each block's value, carried to the present potential along its gradient.
      sum.row_term += block.row_term - block.mass.dot(potential_ - block.potential);
    }
    problem().conclude(sum);
    return sum;
  }

  Standing refresh_block() {
    const Index blocks = std::ssize(table_);
    const Index block = turn_ % blocks;
    require_rows(*problem().row_count() / blocks);
    Measurement fresh = problem().sweep(potential_, epsilon_, {.ranges = ranges_[block]},
                                        {.sketch = true, .sketch_key = static_cast<std::uint64_t>(sweeps_)});
    ++sweeps_;
    const Measurement stale = std::exchange(table_[block], std::move(fresh));
    if (++turn_ < blocks) return {.epsilon = epsilon_};

    Measurement sum = table_sum();
    Standing standing{.epsilon = epsilon_, .value = sum.value, .marginal_error = sum.marginal_error};
    if (turn_ % blocks == 0 && !review_epoch(sum)) return standing;
    if (!stale.empty() && stale.weight > 0) {
      const Vector estimate =
          sum.mass + (rule_.change_weight(stale.weight) - 1) * (table_[block].mass - stale.mass);
      sum.mass = estimate.cwiseMax(sum.mass / 4).cwiseMin(4 * sum.mass);
    }
    take_step(sum);
    test_due_ = epsilon_ == problem().epsilon() && epoch_epsilon_ == epsilon_ && turn_ >= next_test_turn_ &&
                standing.marginal_error <= test_below_ * problem().task().tolerance;
    return standing;
  }

  void take_step(const Measurement& sum) {
    std::vector<const Sketch*> sketches;
    sketches.reserve(table_.size());
    for (const Measurement& block : table_) sketches.push_back(block.sketch.get());
    const Preconditioner hessian(sketches, sum.wanted, problem().penalties(), sum.epsilon,
                                 problem().runtime().device, problem().ranks());
    const Vector correction =
        hessian.correction(sum.wanted - sum.mass, Preconditioner::damping(sum.marginal_error))
            .cwiseMax(-Preconditioner::kRadius)
            .cwiseMin(Preconditioner::kRadius);
    far_to_go_ = is_at_limit(sum.log_ratio(), correction, problem().weights());
    const Vector sinkhorn =
        sum.log_ratio().cwiseMin(Preconditioner::kRadius) / (1 + sum.epsilon / problem().penalties().target);
    potential_ += caution_ * rule_.epoch_step / std::ssize(table_) * sum.epsilon * (sinkhorn + correction);
  }

  /// Anneals, and returns false if it undid the epoch or ended the epochs.
  bool review_epoch(const Measurement& sum) {
    const bool same_stage = epoch_epsilon_ == epsilon_;

    const bool worse =
        !(sum.marginal_error < (same_stage ? std::min(kLostAbove, 1.5 * epoch_error_) : kLostAbove));
    constexpr double kLeastProgress = 0.8;
    slow_epochs_ = same_stage && sum.marginal_error > kLeastProgress * stage_error_ ? slow_epochs_ + 1 : 0;
    stage_error_ = same_stage ? std::min(stage_error_, sum.marginal_error) : sum.marginal_error;
    constexpr Index kMostSlowEpochs = 2;
    const bool first_epoch = turn_ == std::ssize(table_);

    if (far_to_go_ || slow_epochs_ >= kMostSlowEpochs || (worse && (caution_ < 1 || first_epoch))) {
      newton().take_over(worse ? epoch_start_ : potential_, worse ? epoch_epsilon_ : epsilon_);
      table_.assign(table_.size(), {});
      phase_ = kNewton;
      return false;
    }
    if (worse) {
      caution_ /= 2;
      restart(Vector(epoch_start_), epoch_epsilon_);
      return false;
    }
    problem().keep_resolving(sum);
    epoch_start_ = potential_;
    epoch_epsilon_ = epsilon_;
    epoch_error_ = sum.marginal_error;
    if (sum.marginal_error < kAnnealBelow) epsilon_ = halve_epsilon(epsilon_, problem().epsilon());
    return true;
  }

  /// The table only estimates the error. A pass at one potential measures it.
  Standing test() {
    require_rows(*problem().row_count(), true);
    const Measurement at = problem().measure(potential_, epsilon_);
    test_due_ = false;
    test_below_ /= 3;
    next_test_turn_ = turn_ + std::ssize(table_);
    return judge(at);
  }

  void exchange_iteration(Archive archive) override {
    Newton::exchange_iteration(archive);
    Index blocks = std::ssize(table_);
    archive.field("blocks", blocks);
    deal_blocks(blocks);
    for (Index block = 0; block < blocks; ++block)
      table_[block].exchange(archive.part(std::to_string(block)));
    archive.field("phase", phase_);
    archive.field("potential", potential_);
    archive.field("epsilon", epsilon_);
    archive.field("turn", turn_);
    archive.field("sweeps", sweeps_);
    archive.field("caution", caution_);
    archive.field("epoch_start", epoch_start_);
    archive.field("epoch_epsilon", epoch_epsilon_);
    archive.field("epoch_error", epoch_error_);
    archive.field("stage_error", stage_error_);
    archive.field("far_to_go", far_to_go_);
    archive.field("slow_epochs", slow_epochs_);
    archive.field("test_due", test_due_);
    archive.field("test_below", test_below_);
    archive.field("next_test_turn", next_test_turn_);
  }

  TableRule rule_;
  std::vector<std::vector<RowRange>> ranges_;
  std::vector<Measurement> table_;
  int phase_ = kWarmUp;
  Vector potential_;
  double epsilon_ = 0;
  Index turn_ = 0;
  Index sweeps_ = 0;
  double caution_ = 1;

  Vector epoch_start_;
  double epoch_epsilon_ = 0;
  double epoch_error_ = 0;
  double stage_error_ = 0;  ///< The least at the present epsilon.
  bool far_to_go_ = false;
  Index slow_epochs_ = 0;

  bool test_due_ = false;
  double test_below_ = 2;  ///< In tolerances. The table lags behind the potential.
  Index next_test_turn_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_preconditioned_table(Task& task, const TableRule& rule) {
  return std::make_unique<PreconditionedTable>(task, rule);
}

}  // namespace stot
