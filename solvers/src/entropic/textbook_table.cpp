#include "entropic/entropic_method.h"
#include "entropic/gradient_table.h"
#include "semi_dual/start.h"
#include "stot/core/random.h"

namespace stot {
namespace {

/// Genevay, Cuturi, Peyré and Bach (2016), algorithm 1, on blocks of B rows. With L = max a_i / epsilon
/// and d the sum of the stored gradients, a step of k / L is g += (k / L) (B / n) d.
class TextbookTable final : public EntropicMethod {
 public:
  TextbookTable(Task& task, const TableRule& rule) : EntropicMethod(task, false), rule_(rule) {
    constexpr Index kPublishedBatch = 200;
    const Index n = *problem().row_count();
    const Index block_bytes = problem().target().size() * Index{sizeof(double)};
    const Index most_blocks = std::max<Index>(1, task.memory.left() / 2 / block_bytes);
    // Unless asked for, no block is a large part of a small source, where the published steps diverge.
    constexpr Index kLeastBlocks = 20;
    const Index wanted = task.options.batch.value_or(std::clamp<Index>(n / kLeastBlocks, 1, kPublishedBatch));
    block_rows_ = std::min(n, std::max(wanted, divide_up(n, most_blocks)));
    task.memory.require(blocks() * block_bytes, "the gradient table");
  }

 private:
  Index blocks() const { return divide_up(*problem().row_count(), block_rows_); }

  void begin() override {
    potential_ = textbook_start(problem());
    table_ = Matrix::Zero(blocks(), potential_.size());
    sum_ = Vector::Zero(potential_.size());
  }

  Standing advance() override {
    if (test_due_) return test();
    problem().expect_repeated_passes();
    // Several blocks a step, so that a long run's trace stays short.
    constexpr Index kStepsPerEpoch = 4;
    const Index stride = divide_up(blocks(), kStepsPerEpoch);
    const Index end = (turn_ / stride + 1) * stride;
    while (turn_ < end) refresh_block();

    // The sum shows the error only once nearly every block is in it.
    constexpr Index kEpochsToFill = 3;
    if (turn_ < kEpochsToFill * blocks()) return {.epsilon = problem().epsilon()};
    const double error = sum_.lpNorm<1>();
    test_due_ = turn_ >= next_test_turn_ && error <= problem().task().tolerance;
    const bool epoch_ends = turn_ / stride % kStepsPerEpoch == 0;
    constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
    if (problem().backend().rounding().usual >
        4 * std::max(error / 4, problem().task().tolerance) * problem().epsilon()) {
      problem().raise_precision();
    }
    return {epoch_ends && !test_due_ ? watch(kUnknown, 0, error) : Standing::Verdict::running,
            problem().epsilon(), kUnknown, error};
  }

  void refresh_block() {
    const Index n = *problem().row_count();
    const Index block = static_cast<Index>(problem().key("table", turn_) % blocks());
    const RowRange rows{block * block_rows_, std::min(block_rows_, n - block * block_rows_)};
    require_rows(rows.count);
    mass_.setZero(potential_.size());
    double weight = 0;
    problem().backend().set_potential(potential_, problem().epsilon());
    problem().stream({.ranges = {&rows, 1}}, [&](const Batch& batch) {
      problem().backend().sweep(batch, {.mass = mass_.data()});
      weight += batch.weight_vector().sum();
    });

    const Survey& survey = problem().rows().survey;
    const double lipschitz = survey.largest_weight / survey.total_weight / problem().epsilon();
    const double step =
        problem().task().options.step.value_or(rule_.textbook_step) / lipschitz * block_rows_ / n;
    const double change_weight = rule_.change_weight(1.0 / blocks());
    const double* __restrict wanted = problem().weights().data();
    double* __restrict stored = table_.row(block).data();
    double* __restrict sum = sum_.data();
    double* __restrict potential = potential_.data();
    for (Index j = 0; j < potential_.size(); ++j) {
      const double gradient = weight * wanted[j] - mass_[j];
      const double change = gradient - stored[j];
      stored[j] = gradient;
      potential[j] += step * (sum[j] + change_weight * change);
      sum[j] += change;
    }
    ++turn_;
  }

  Standing test() {
    require_rows(*problem().row_count(), true);
    const Measurement at = problem().measure(potential_, problem().epsilon());
    test_due_ = false;
    // Failed tests stay a small part of the work.
    next_test_turn_ = turn_ + std::max(2 * blocks(), turn_ / 10);
    return judge(at);
  }

  const Vector& iterate() const override { return potential_; }

  void exchange_iteration(Archive archive) override {
    archive.field("block_rows", block_rows_);
    archive.field("potential", potential_);
    archive.field("table", table_);
    archive.field("sum", sum_);
    archive.field("turn", turn_);
    archive.field("test_due", test_due_);
    archive.field("next_test_turn", next_test_turn_);
  }

  TableRule rule_;
  Index block_rows_ = 1;
  Vector potential_;
  Matrix table_;
  Vector sum_;
  Vector mass_;
  Index turn_ = 0;
  bool test_due_ = false;
  Index next_test_turn_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_textbook_table(Task& task, const TableRule& rule) {
  return std::make_unique<TextbookTable>(task, rule);
}

}  // namespace stot
