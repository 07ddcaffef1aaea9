#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <system_error>

#include "arguments.h"
#include "ranks.h"
#include "stot/core/error.h"
#include "stot/experiments/progress.h"

namespace stot::cli {
namespace {

constexpr int kBadInput = 2;

std::atomic<bool> cancelled{false};
std::atomic<std::time_t> first_signal{0};

/// A signal soon after the first is an echo, as `timeout` sends one. A later Ctrl-C means "now".
void on_signal(int number) {
  const std::time_t now = std::time(nullptr);
  if (!cancelled.exchange(true)) first_signal = now;
  if (number == SIGINT && now - first_signal > 2) _exit(int(Status::interrupted));
}

void install_signal_handlers() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  // Past a limit on file size a write then fails, and is reported and cleaned up like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void tell(std::string_view message) { write_to_stderr("stot: " + std::string(message) + "\n"); }

Index terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

Summary run_invocation(const Invocation& invocation, Communicator& ranks) {
  StatusLine line(write_to_stderr, terminal_width());
  Context context{.cancel = &cancelled};
  if (!invocation.quiet && ranks.rank() == 0) {
    if (isatty(STDERR_FILENO) != 0) context.status = [&line](std::string_view text) { line.show(text); };
    context.note = [&line](std::string_view text) {
      line.clear();
      tell(text);
    };
  }
  return run_on_ranks(invocation, context, ranks);
}

int print_summary(const Summary& summary, bool json) {
  const std::string text = json ? to_json(summary) : to_text(summary);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "the result cannot be printed");
  }
  if (!summary.warning.empty()) tell(summary.warning);
  return int(summary.status);
}

/// Only rank 0 has a status. A launcher ends all ranks when one exits with another than 0, so the others
/// must neither leave early nor have one.
int run_program(int argc, const char* const* argv, Communicator& ranks) {
  int status = 0;
  ranks.together([&] {
    const std::optional<Invocation> invocation = parse_on_ranks(argc, argv, ranks);
    install_signal_handlers();
    if (!invocation) return;
    const Summary summary = run_invocation(*invocation, ranks);
    if (ranks.rank() == 0) status = print_summary(summary, invocation->json);
  });
  return status;
}

}  // namespace
}  // namespace stot::cli

int main(int argc, char** argv) {
  bool leads = true;
  const auto fail = [&](std::string_view message, int status) {
    if (leads) stot::cli::tell(message);
    return leads ? status : 0;
  };
  int status = int(stot::Status::failed);
  try {
    stot::Communicator& ranks = stot::Communicator::world();
    leads = ranks.rank() == 0;
    return stot::cli::run_program(argc, argv, ranks);
  } catch (const stot::InputError& error) {
    return fail(error.what(), stot::cli::kBadInput);
  } catch (const stot::Interrupted& error) {
    return fail(error.what(), int(stot::Status::interrupted));
  } catch (const std::bad_alloc&) {
    status = fail("out of memory; --memory sets how much stot plans for", status);
  } catch (const std::exception& error) {
    status = fail(error.what(), status);
  }
  // After a failed write, HDF5's own clean-up at exit may crash and so hide the status.
  if (leads) std::_Exit(status);
  return status;
}
