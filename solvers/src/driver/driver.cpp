#include "driver/driver.h"

#include <fmt/format.h>

#include "stot/core/error.h"

namespace stot {
namespace {

/// What a solve's path depends on. Budgets are not among it, so a stopped solve may go on with more.
std::map<std::string, std::string> identity_of(const Task& task, const std::string& method) {
  const Options& options = task.options;
  const auto data = [](const CheckedSource& cloud) {
    return fmt::format("{} rows, fingerprint {:016x}", cloud.survey.rows, cloud.survey.fingerprint);
  };
  const Vector& initial = options.initial_potential;
  const std::string_view initial_bytes(reinterpret_cast<const char*>(initial.data()),
                                       initial.size() * sizeof(double));
  return {
      {"source data", data(task.source)},
      {"target data", data(task.target)},
      {"cost", task.problem.cost.name()},
      {"epsilon", fmt::to_string(task.problem.epsilon)},
      {"unbalanced", fmt::format("{},{}", task.problem.unbalanced.source, task.problem.unbalanced.target)},
      {"method", method + (options.textbook ? " (textbook)" : "")},
      {"step", options.step ? fmt::to_string(*options.step) : "default"},
      {"batch", options.batch ? fmt::to_string(*options.batch) : "default"},
      {"tol", fmt::to_string(task.tolerance)},
      {"seed", fmt::to_string(options.runtime.seed)},
      {"init",
       initial.size() > 0 ? fmt::format("{:016x}", std::hash<std::string_view>()(initial_bytes)) : "none"}};
}

class Driver {
 public:
  Driver(Task& task, Method& method, const std::string& name) : task_(task), method_(method) {
    result_.method = name;
    result_.epsilon = task.problem.epsilon;
  }

  Result run() {
    resume();
    result_.stop_reason = iterate();
    save();
    const bool in_a_hurry =
        result_.stop_reason == StopReason::interrupted || result_.stop_reason == StopReason::max_seconds;
    try {
      method_.finish(result_, !in_a_hurry);
    } catch (const Interrupted&) {
      result_.stop_reason = StopReason::interrupted;
      method_.finish(result_, false);
    }
    result_.passes = task_.meter.passes();
    result_.samples = std::llround(task_.meter.samples());
    result_.seconds = task_.meter.total_seconds();
    return std::move(result_);
  }

 private:
  StopReason iterate() {
    try {
      while (verdict_ == Standing::Verdict::running) {
        task_.meter.poll_together();
        const Standing standing = method_.step();
        verdict_ = standing.verdict;
        report(standing);
        if (checkpoint_is_due()) save();
      }
    } catch (const Interrupted&) {
      return StopReason::interrupted;
    } catch (const BudgetSpent& spent) {
      return spent.reason;
    }
    return verdict_ == Standing::Verdict::converged ? StopReason::converged : StopReason::stalled;
  }

  bool checkpoint_is_due() const {
    return task_.options.checkpoint != nullptr &&
           task_.ranks().greatest(task_.meter.seconds() - saved_at_) >= task_.options.checkpoint_every;
  }

  void report(const Standing& standing) {
    Meter& meter = task_.meter;
    const TracePoint point{meter.passes(),   meter.samples(), meter.total_seconds(),
                           standing.epsilon, standing.value,  standing.marginal_error};
    // A long trace keeps points a hundredth of the work apart.
    constexpr size_t kDensePoints = 4096;
    std::vector<TracePoint>& trace = result_.trace;
    if (trace.size() > kDensePoints && trace.back().samples < 1.01 * trace[trace.size() - 2].samples)
      trace.pop_back();
    trace.push_back(point);
    if (!task_.options.on_progress) return;
    task_.options.on_progress(
        {point, result_.method, task_.tolerance, [this] { return method_.potential(); }});
    meter.refund(meter.total_seconds() - point.seconds);
  }

  void exchange(Archive archive) {
    task_.meter.exchange(archive.part("meter"));
    int verdict = static_cast<int>(verdict_);
    archive.field("verdict", verdict);
    verdict_ = static_cast<Standing::Verdict>(verdict);
    Matrix trace(result_.trace.size(), 6);
    for (Index i = 0; i < trace.rows(); ++i) {
      const TracePoint& point = result_.trace[i];
      trace.row(i) << point.passes, point.samples, point.seconds, point.epsilon, point.value,
          point.marginal_error;
    }
    archive.field("trace", trace);
    result_.trace.clear();
    for (const auto row : trace.rowwise())
      result_.trace.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
    method_.exchange(archive.part("method"));
  }

  void require_same_problem(Checkpoint& checkpoint) const {
    for (const auto& [key, value] : identity_of(task_, result_.method)) {
      if (checkpoint.identity[key] == value) continue;
      throw InputError(
          fmt::format("{}: the checkpoint belongs to another problem: its {} is '{}', not '{}'. Remove it, "
                      "or name another file",
                      task_.options.checkpoint->name(), key, checkpoint.identity[key], value));
    }
  }

  void resume() {
    if (task_.options.checkpoint == nullptr) return;
    std::optional<Checkpoint> stored =
        task_.ranks().rank() == 0 ? task_.options.checkpoint->load() : std::nullopt;
    if (stored) require_same_problem(*stored);
    if (task_.ranks().greatest(stored ? 1 : 0) == 0) return;
    Checkpoint checkpoint = std::move(stored).value_or(Checkpoint{});
    exchange({checkpoint, Archive::Direction::load, task_.ranks()});
  }

  void save() {
    if (task_.options.checkpoint == nullptr) return;
    Checkpoint checkpoint{.identity = identity_of(task_, result_.method)};
    exchange({checkpoint, Archive::Direction::save, task_.ranks()});
    if (task_.ranks().rank() == 0) task_.options.checkpoint->save(checkpoint);
    saved_at_ = task_.meter.seconds();
  }

  Task& task_;
  Method& method_;
  Result result_;
  Standing::Verdict verdict_ = Standing::Verdict::running;
  double saved_at_ = 0;
};

}  // namespace

Result drive(Task& task, Method& method, const std::string& method_name) {
  return Driver(task, method, method_name).run();
}

}  // namespace stot
