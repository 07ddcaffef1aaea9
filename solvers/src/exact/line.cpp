#include "exact/line.h"

#include <algorithm>
#include <numeric>

namespace stot::exact {
namespace {

/// One side's points from left to right, and how far the walk has come.
struct Queue {
  struct Point {
    double position;
    Index line;
    Mass mass;
  };

  const Point& front() const { return points[place]; }
  bool at_last() const { return place + 1 == std::ssize(points); }
  void advance() { left = points[++place].mass; }

  std::vector<Point> points;
  Index place = 0;
  Mass left = 0;
};

/// Walks both clouds from left to right. The arcs on the way form a staircase, and any potentials that are
/// tight on a staircase are feasible, because the sorted costs have Monge's property.
class Staircase {
 public:
  Staircase(const Task& task, const Support& support) : cost_(task.problem.cost), support_(support) {
    const Masses masses = support.masses();
    total_ = static_cast<double>(masses.total);
    for (const Side side : {kRows, kColumns}) {
      std::vector<Index> lines(support.weights[side].size());
      std::iota(lines.begin(), lines.end(), 0);
      const Matrix positions = load_lines(task, side, lines).points;
      std::vector<Queue::Point>& points = queues_[side].points;
      for (const Index line : lines) points.push_back({positions(line, 0), line, 0});
      for (Index k = 0; k < masses.size(side); ++k) points[support.heavy[side][k]].mass = masses.of[side][k];
      std::stable_sort(points.begin(), points.end(), [](const auto& first, const auto& second) {
        return first.position < second.position;
      });
      queues_[side].left = points[0].mass;
      answer_.potentials[side].setZero(positions.rows());
    }
  }

  Answer walk() && {
    // A far point of little weight takes the large potential, and spares the others.
    tighten(queues_[kRows].left < queues_[kColumns].left ? kRows : kColumns);
    for (const Side side : {kRows, kColumns}) ship_weightless(side);
    for (ship(); !queues_[kRows].at_last() || !queues_[kColumns].at_last(); ship()) {
      const auto spent = [this](Side side) { return queues_[side].left == 0 && !queues_[side].at_last(); };
      if (spent(kRows) && spent(kColumns)) {
        advance_both();
      } else {
        const Side side = spent(kRows) ? kRows : kColumns;
        queues_[side].advance();
        tighten(side);
        ship_weightless(side);
      }
    }
    return std::move(answer_);
  }

 private:
  /// Between the points that lie so many places back.
  double cost(Index rows_back = 0, Index columns_back = 0) const {
    return cost_(&queues_[kRows].points[queues_[kRows].place - rows_back].position,
                 &queues_[kColumns].points[queues_[kColumns].place - columns_back].position, 1);
  }
  double& potential(Side side) { return answer_.potentials[side][queues_[side].front().line]; }
  void tighten(Side side) { potential(side) = cost() - potential(opposite(side)); }

  /// Either corner would continue the staircase, and so would any potentials between the two. Those
  /// nearest to zero keep their digits.
  void advance_both() {
    const BySide<double> before{potential(kRows), potential(kColumns)};
    for (Queue& queue : queues_) queue.advance();
    const double highest = cost(0, 1) - before[kColumns];
    const double lowest = cost() - cost(1, 0) + before[kRows];
    potential(kRows) = std::min(std::max(0.0, lowest), highest);
    tighten(kColumns);
    for (const Side side : {kRows, kColumns}) ship_weightless(side);
  }

  void record(double mass) {
    if (mass == 0) return;
    answer_.plan.push_back(
        {Arc::between(kRows, queues_[kRows].front().line, queues_[kColumns].front().line, cost()), mass});
  }

  void ship() {
    const Mass amount = std::min(queues_[kRows].left, queues_[kColumns].left);
    for (Queue& queue : queues_) queue.left -= amount;
    record(static_cast<double>(amount) / total_);
  }

  void ship_weightless(Side side) {
    if (queues_[side].front().mass == 0) record(support_.share(side, queues_[side].front().line));
  }

  const Cost& cost_;
  const Support& support_;
  double total_;
  BySide<Queue> queues_;
  Answer answer_;
};

class SortedEmd final : public Method {
 public:
  explicit SortedEmd(Task& task) : task_(task), support_(task) {}

  Standing step() override {
    Answer answer = Staircase(task_, support_).walk();
    task_.meter.charge(static_cast<double>(answer.plan.size()));
    report_plan(std::move(answer.plan), support_, solved_);
    solved_.source_potential = std::move(answer.potentials[kRows]);
    solved_.potential = std::move(answer.potentials[kColumns]);
    return {.verdict = Standing::Verdict::converged,
            .value = *solved_.value,
            .marginal_error = *solved_.marginal_error};
  }

  Vector potential() override {
    return solved_.value ? solved_.potential : Vector::Zero(support_.weights[kColumns].size());
  }

  void finish(Result& result, bool may_work) override {
    if (may_work && !solved_.value) step();  // After a resume.
    result.potential = potential();
    if (!solved_.value) return;
    result.source_potential = std::move(solved_.source_potential);
    result.plan = std::move(solved_.plan);
    result.value = result.transport_cost = solved_.value;
    result.upper_bound = solved_.upper_bound;
    result.lower_bound = *solved_.value - (*solved_.upper_bound - *solved_.value);
    result.marginal_error = solved_.marginal_error;
  }

  void exchange(Archive /*archive*/) override {}

 private:
  Task& task_;
  Support support_;
  Result solved_;
};

}  // namespace

std::unique_ptr<Method> make_sorted_emd(Task& task) { return std::make_unique<SortedEmd>(task); }

}  // namespace stot::exact
