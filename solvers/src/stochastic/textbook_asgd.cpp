// Genevay, Cuturi, Peyré and Bach (2016), algorithm 2: g += C / sqrt(t) (b - mass), averaged uniformly.

#include "semi_dual/start.h"
#include "stochastic/row_feed.h"
#include "stochastic/sampled_method.h"

namespace stot {
namespace {

class TextbookAsgd final : public SampledMethod {
 public:
  explicit TextbookAsgd(Task& task)
      : SampledMethod(task), feed_(problem()), batch_rows_(task.options.batch.value_or(1)) {
    constexpr Index kBlockValues = Index{1} << 16;
    const Index row_values = problem().rows().source->info().dimension + 4;
    block_rows_ = round_up(divide_up(kBlockValues, row_values), batch_rows_);
    task.memory.require(block_rows_ * row_values * Index{sizeof(double)}, "a batch");
    // No pass is measured along the way to tell whether float32 is enough.
    problem().raise_precision();
  }

 private:
  void begin() override {
    const std::optional<double> given = problem().task().options.step;
    // Without a given step, the noise of the first steps is a fraction of the costs' spread.
    step_ = given ? *given : find_start(problem()).spread * std::sqrt(problem().pairs(batch_rows_)) / 4;
    potential_ = average_ = textbook_start(problem());
  }

  Standing advance(Index most_rows) override {
    // The trace's points are then evenly spaced on a logarithmic axis.
    constexpr Index kStepsPerDoubling = 8;
    if (turn_ == stop_turn_) stop_turn_ = turn_ + 1 + turn_ / kStepsPerDoubling;
    if (most_rows < batch_rows_)
      problem().task().meter.require(problem().task().meter.pairs_left() + problem().pairs(batch_rows_));
    const Index end = std::min(stop_turn_, turn_ + most_rows / batch_rows_);
    Vector mass(potential_.size());
    for (; turn_ < end; ++turn_) {
      const Index position = turn_ * batch_rows_;
      if (position / block_rows_ != block_) {
        problem().task().meter.poll();
        rows_ = feed_.independent_rows(position / block_rows_, block_rows_);
        block_ = position / block_rows_;
      }
      constexpr double kPairsPerPoll = 1e4;
      if (problem().pairs(batch_rows_) > kPairsPerPoll) problem().task().meter.poll();
      mass.setZero();
      problem().backend().set_potential(potential_, problem().epsilon());
      problem().backend().sweep(rows_.batch().slice({position % block_rows_, batch_rows_}),
                                {.mass = mass.data()});
      problem().task().meter.charge(problem().pairs(batch_rows_));
      potential_ += step_ / std::sqrt(turn_ + 1.0) * (problem().weights() - mass * (1.0 / batch_rows_));
      average_ += (potential_ - average_) * (1 / (turn_ + 1.0));
    }
    return {.epsilon = problem().epsilon()};
  }

  const Vector& iterate() const override { return average_; }
  Index trained_rows() const override { return turn_ == stop_turn_ ? turn_ * batch_rows_ : 0; }

  void exchange_iteration(Archive archive) override {
    archive.field("step", step_);
    archive.field("potential", potential_);
    archive.field("average", average_);
    archive.field("turn", turn_);
    archive.field("stop_turn", stop_turn_);
  }

  RowFeed feed_;
  Index batch_rows_;
  Index block_rows_ = 0;
  Index block_ = -1;
  Measure rows_;

  double step_ = 0;
  Vector potential_;
  Vector average_;
  Index turn_ = 0;
  Index stop_turn_ = 0;  ///< Where the present step ends. Tests come only there, also after a resume.
};

}  // namespace

std::unique_ptr<Method> make_textbook_asgd(Task& task) { return std::make_unique<TextbookAsgd>(task); }

}  // namespace stot
