#include "plot/gnuplot.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "runner/table.h"
#include "stot/core/error.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

/// Runs gnuplot in `folder`, with no shell in between, and returns its wait status.
int run_gnuplot(const std::filesystem::path& folder, std::string script, const std::filesystem::path& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  std::string program = "gnuplot";
  std::string no_start_up_file = "-d";
  const std::array<char*, 4> arguments = {program.data(), no_start_up_file.data(), script.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) throw GnuplotMissing();
  if (error != 0) throw std::system_error(error, std::generic_category(), "gnuplot did not start");
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

GnuplotMissing::GnuplotMissing()
    : std::runtime_error(
          "figures need gnuplot, which was not found (on Debian or Ubuntu: apt-get install gnuplot-nox)") {}

void render_chart(const Chart& chart, const std::filesystem::path& folder, const std::string& name) {
  const std::string script = gnuplot_script(chart, name);
  write_file(folder / (name + ".gp"), script);

  // The script's own file names are only defaults, so that the figures can appear atomically.
  OutputFile svg(folder / (name + ".svg"));
  OutputFile png(folder / (name + ".png"));
  OutputFile driver(folder / (name + ".run"));
  const OutputFile log(folder / (name + ".log"));
  driver.write(fmt::format("svg_file = '{}'\npng_file = '{}'\nload '{}.gp'\n",
                           svg.temporary_path().filename().string(), png.temporary_path().filename().string(),
                           name));
  const int status =
      run_gnuplot(folder, "./" + driver.temporary_path().filename().string(), log.temporary_path());
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) throw Interrupted();
  if (status != 0)
    throw std::runtime_error(
        fmt::format("gnuplot failed on {}.gp: {}", name, read_text_file(log.temporary_path())));
  svg.commit();
  png.commit();
}

}  // namespace stot
