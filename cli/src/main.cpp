#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <system_error>

#include "arguments.h"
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

Summary run_invocation(const Invocation& invocation) {
  StatusLine line(write_to_stderr, terminal_width());
  Context context{.cancel = &cancelled};
  if (!invocation.quiet) {
    if (isatty(STDERR_FILENO) != 0) context.status = [&line](std::string_view text) { line.show(text); };
    context.note = [&line](std::string_view text) {
      line.clear();
      tell(text);
    };
  }
  return run_command(*invocation.command, invocation.settings, context);
}

int run_program(int argc, const char* const* argv) {
  const std::optional<Invocation> invocation = parse_arguments(argc, argv);
  if (!invocation) return 0;
  install_signal_handlers();
  const Summary summary = run_invocation(*invocation);
  const std::string text = invocation->json ? to_json(summary) : to_text(summary);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "the result cannot be printed");
  }
  if (!summary.warning.empty()) tell(summary.warning);
  return int(summary.status);
}

}  // namespace
}  // namespace stot::cli

int main(int argc, char** argv) {
  using stot::cli::tell;
  try {
    return stot::cli::run_program(argc, argv);
  } catch (const stot::InputError& error) {
    tell(error.what());
    return stot::cli::kBadInput;
  } catch (const stot::Interrupted& error) {
    tell(error.what());
    return int(stot::Status::interrupted);
  } catch (const std::bad_alloc&) {
    tell("out of memory; --memory sets how much stot plans for");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  // After a failed write, HDF5's own clean-up at exit may crash and so hide the status.
  std::_Exit(int(stot::Status::failed));
}
