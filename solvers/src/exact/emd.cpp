#include <algorithm>
#include <numeric>
#include <utility>

#include "driver/method.h"
#include "exact/line.h"
#include "exact/rounds.h"
#include "exact/support.h"
#include "exact/warm_start.h"

namespace stot {
namespace exact {
namespace {

class Emd final : public Method {
 public:
  explicit Emd(Task& task)
      : task_(task),
        support_(task),
        pricer_(make_pricer(task, support_.heavy, poll_)),
        warm_start_(task, support_, *pricer_),
        rounds_(support_.masses(), *pricer_) {}

  Standing step() override {
    polling_ = true;
    if (!warm_start_.finished()) return warm_start_.step();
    // A small problem takes less time than its steps would take to report.
    do {
      task_.meter.require(rounds_.passes_ahead() * pairs_per_pass());

      task_.meter.charge(!seeded() ? rounds_.seed(warm_start_.start()) : rounds_.step());
    } while (pricer_->stored() != nullptr && !rounds_.finished());
    Standing standing{.marginal_error = 2 * rounds_.stranded_share()};
    if (rounds_.lower_bound() > -kInfinity) standing.value = rounds_.lower_bound();
    if (!rounds_.finished()) return standing;
    answer_ = complete_answer();
    const bool optimal = rounds_.phase() == Rounds::Phase::optimal;
    standing.verdict = optimal ? Standing::Verdict::converged : Standing::Verdict::stalled;
    return standing;
  }

  Vector potential() override {
    return answer_ ? answer_->potentials[kColumns]
                   : spread(kColumns, seeded() ? rounds_.duals()[kColumns] : warm_start_.potential());
  }

  void finish(Result& result, bool may_work) override {
    task_.meter.begin_finishing(may_work);
    // A resumed solve may have nothing left to do but this.
    if (may_work && rounds_.finished() && !answer_) answer_ = complete_answer();
    result.potential = potential();
    double lower_bound = rounds_.lower_bound();
    if (answer_) {
      result.source_potential = answer_->potentials[kRows];
      report_plan(answer_->plan, support_, result);
    } else {
      if (may_work && !seeded()) lower_bound = bound_from_guess();
      if (may_work || !pricer_->streams()) report_plan(renumbered(rounds_.plan()), support_, result);
    }
    lower_bound += vanishing_value_;
    lower_bound -= kCostRounding * std::abs(lower_bound);
    if (task_.problem.cost.is_non_negative()) lower_bound = std::max(lower_bound, 0.0);
    if (lower_bound > -kInfinity)
      result.lower_bound = std::min(lower_bound, result.value.value_or(kInfinity));
  }

  void exchange(Archive archive) override {
    warm_start_.exchange(archive.part("warm_start"));
    rounds_.exchange(archive.part("rounds"));
  }

 private:
  bool seeded() const { return rounds_.phase() != Rounds::Phase::seeding; }
  Index heavy(Side side) const { return std::ssize(support_.heavy[side]); }
  double pairs_per_pass() const { return static_cast<double>(heavy(kRows) * heavy(kColumns)); }

  double bound_from_guess() {
    if (task_.meter.pairs_left() < pairs_per_pass()) return -kInfinity;
    const Vector guess = warm_start_.potential();
    const Prices prices = pricer_->price({.side = kRows, .other = guess});
    task_.meter.charge(prices.pairs);
    return rounds_.dual_value(kRows, prices.floors, guess);
  }

  /// From the heavy lines to all. The others get the lowest value for now.
  Vector spread(Side side, const Vector& values) const {
    Vector all = Vector::Constant(support_.weights[side].size(), values.minCoeff());
    for (Index k = 0; k < values.size(); ++k) all[support_.heavy[side][k]] = values[k];
    return all;
  }

  std::vector<Shipment> renumbered(std::vector<Shipment> plan) const {
    for (auto& [arc, mass] : plan) {
      arc = Arc::between(kRows, support_.heavy[kRows][arc.ends[kRows]],
                         support_.heavy[kColumns][arc.ends[kColumns]], arc.cost);
    }
    return plan;
  }

  Answer complete_answer() {
    Answer answer{{spread(kRows, rounds_.duals()[kRows]), spread(kColumns, rounds_.duals()[kColumns])},
                  renumbered(rounds_.plan())};
    std::vector<Index> columns(support_.weights[kColumns].size());
    std::iota(columns.begin(), columns.end(), 0);
    vanishing_value_ = 0;
    add_weightless(kColumns, {support_.heavy[kRows], support_.weightless[kColumns]}, answer);
    add_weightless(kRows, {support_.weightless[kRows], std::move(columns)}, answer);
    return answer;
  }

  /// Gives each weightless line its c-transform, and sends what mass it has to its best partner.
  void add_weightless(Side side, const Lines& lines, Answer& answer) {
    if (lines[side].empty()) return;
    const Side far = opposite(side);
    const Vector other = gather(answer.potentials[far], lines[far]);
    const Prices prices =
        make_pricer(task_, lines, poll_)
            ->price({.side = side, .other = other, .count = 4, .tolerance = rounds_.slack()});
    task_.meter.charge(prices.pairs);
    Index previous = -1;
    for (const Arc& arc : prices.arcs) {
      if (std::exchange(previous, arc.ends[side]) == arc.ends[side]) continue;
      const Index line = lines[side][arc.ends[side]];
      const double mass = support_.share(side, line);
      answer.potentials[side][line] = prices.floors[arc.ends[side]];
      vanishing_value_ += mass * answer.potentials[side][line];
      if (mass > 0)
        answer.plan.push_back({Arc::between(side, line, lines[far][arc.ends[far]], arc.cost), mass});
    }
  }

  Task& task_;
  bool polling_ = false;
  Poll poll_ = [this] {
    if (polling_) task_.meter.poll();
  };
  Support support_;
  std::unique_ptr<Pricer> pricer_;
  WarmStart warm_start_;
  Rounds rounds_;

  std::optional<Answer> answer_;
  double vanishing_value_ = 0;
};

}  // namespace
}  // namespace exact

Index emd_bytes(Index source_rows, Index target_rows, Index dimension) {
  const Index points = (source_rows + target_rows) * dimension * Index{sizeof(double)};
  return points + exact::working_bytes(source_rows, target_rows, dimension);
}

std::unique_ptr<Method> make_emd(Task& task) {
  const Index rows = task.source.survey.rows;
  const Index columns = task.target.survey.rows;
  const Index dimension = task.target.source->info().dimension;
  if (dimension == 1 && task.problem.cost.is_convex_in_difference()) {
    constexpr Index kBytesPerPoint = 192;
    task.memory.require((rows + columns) * kBytesPerPoint, "exact transport");
    return exact::make_sorted_emd(task);
  }
  task.memory.require(emd_bytes(rows, columns, dimension), "exact transport");
  return std::make_unique<exact::Emd>(task);
}

}  // namespace stot
