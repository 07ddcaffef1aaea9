#include "call.h"

#include <unistd.h>

#include <csignal>

#include "stot/core/error.h"
#include "stot/experiments/progress.h"

namespace stot::python {
namespace {

std::atomic<std::atomic<bool>*> flag_for_signal{nullptr};
struct sigaction pythons_action {};

void raise_flag(int number) {
  if (std::atomic<bool>* flag = flag_for_signal) *flag = true;
  pythons_action.sa_handler(number);
}

/// Python only notes a signal, and acts on it when it next runs. This passes SIGINT to the engine as well.
/// Like Python, it interrupts the main thread only.
class InterruptRelay {
 public:
  explicit InterruptRelay(std::atomic<bool>& flag) {
    if (gettid() != getpid()) return;
    sigaction(SIGINT, nullptr, &earlier_action_);
    const auto handler = earlier_action_.sa_handler;
    if (handler == SIG_IGN || handler == SIG_DFL || (earlier_action_.sa_flags & SA_SIGINFO) != 0) return;
    // A callback may call stot again.
    if (handler != raise_flag) pythons_action = earlier_action_;
    outer_flag_ = flag_for_signal.exchange(&flag);
    struct sigaction action = earlier_action_;
    action.sa_handler = raise_flag;
    installed_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  InterruptRelay(const InterruptRelay&) = delete;
  InterruptRelay& operator=(const InterruptRelay&) = delete;

  ~InterruptRelay() {
    if (!installed_) return;
    sigaction(SIGINT, &earlier_action_, nullptr);
    flag_for_signal = outer_flag_;
  }

 private:
  struct sigaction earlier_action_ {};
  std::atomic<bool>* outer_flag_ = nullptr;
  bool installed_ = false;
};

void write_or_ignore(const nb::object& write, std::string_view text) {
  const nb::gil_scoped_acquire gil;
  try {
    write(nb::bytes(text.data(), text.size()));
  } catch (const nb::python_error&) {
    // A closed stream must not end the job, and Ctrl-C has raised the cancel flag already.
  }
}

void report_step(const nb::object& on_step, const Progress& progress) {
  const TracePoint& point = progress.point;
  Summary step;
  step.add("method", std::string(progress.method))
      .add("passes", point.passes)
      .add("samples", point.samples)
      .add("seconds", point.seconds)
      .add("epsilon", point.epsilon)
      .add("value", point.value)
      .add("marginal_error", point.marginal_error)
      .add("tolerance", progress.tolerance);
  const nb::gil_scoped_acquire gil;
  on_step(to_dict(std::move(step)));
}

}  // namespace

void run_released(std::atomic<bool>& cancel, const std::function<void()>& job) {
  try {
    const InterruptRelay relay(cancel);
    const nb::gil_scoped_release released;
    job();
  } catch (const Interrupted&) {
    cancel = true;
  }
  if (!cancel.exchange(false)) return;
  if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error();
}

void run_observed(const Settings& settings, const Observers& observers,
                  const std::function<void(const Context&)>& job) {
  constexpr Index kLineWidth = 80;
  std::atomic<bool> cancel{false};
  Context context{.cancel = &cancel, .wants_arrays = true};
  StatusLine line([&](std::string_view text) { write_or_ignore(observers.write_status, text); }, kLineWidth);
  if (!observers.write_status.is_none()) context.status = [&](std::string_view text) { line.show(text); };
  if (!observers.on_step.is_none()) {
    context.on_progress = [&](const Progress& progress) { report_step(observers.on_step, progress); };
  }
  run_released(cancel, [&] {
    check_request(settings);
    with_threads(make_runtime(settings).threads, [&] { job(context); });
  });
}

}  // namespace stot::python
