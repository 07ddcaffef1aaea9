#include <fmt/format.h>

#include "commands/commands.h"
#include "plot/figures.h"
#include "plot/report.h"
#include "runner/runner.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

constexpr const char* kRunDescription =
    R"(Carries out the runs that a TOML file describes, and writes their traces as CSV, figures as SVG and
PNG, and a report.html. Finished runs are kept, so the same command resumes after an interruption and
redoes only what a changed config or changed data affects. docs/experiments.md lists the keys.

Examples:
  stot run experiments/configs/quickstart.toml
  stot run study.toml --set source.file=cells.h5:X --set repeats=10 --output results/cells
  stot run study.toml --preset quick --dry-run

Exit status: 0 all runs ended as the config asks (converged, or under a budget that it sets), 3 a run
without a budget or a reference did not converge, 1 a run or a figure failed, 2 bad input, 130
interrupted.)";

constexpr const char* kPlotDescription =
    R"(Redraws the figures and the report in a folder that `stot run` wrote, and solves nothing. To change a
figure, edit the folder's resolved.toml or use --set.

Examples:
  stot plot results/quickstart
  stot plot results/quickstart --set figures.1.title="Passes to converge")";

OptionSpec override_option() {
  return {.name = "set",
          .type = OptionType::repeated,
          .help = "Override a key of the config, such as source.rows=1e6; may be repeated",
          .placeholder = "KEY=VALUE"};
}

Study checked_study(const std::filesystem::path& path, const Words& presets, const Words& overrides) {
  Study study = make_study(read_config(path, presets, overrides));
  check_figures(study);
  return study;
}

std::filesystem::path output_folder(const Settings& settings, const Config& config) {
  if (settings.has("output")) return settings.text("output");
  if (config.experiment.has("output")) return config.folder / config.experiment.text("output");
  std::string name = std::filesystem::path(settings.text("config")).stem();
  for (const std::string& preset : settings.words("preset")) name += "-" + file_name_for(preset);
  return std::filesystem::path("results") / name;
}

Summary list_runs(const Study& study, const Runner& runner) {
  Summary summary;
  std::vector<Summary> runs;
  Index pending = 0;
  for (std::size_t k = 0; k < study.runs.size(); ++k) {
    const Run& run = study.runs[k];
    const std::string job = make_job(run, study.config).describe();
    const bool kept = runner.is_kept(k);
    runs.emplace_back().add("run", run.name).add("kept", kept).add("job", job);
    summary.text += fmt::format("{}{}: {}\n", run.name, kept ? " (kept)" : "", job);
    pending += kept ? 0 : 1;
  }
  summary.text += fmt::format("{} runs, {} to do", runs.size(), pending);
  return std::move(summary.add("runs", std::move(runs)));
}

Summary run_experiment(const Settings& settings, const Context& context) {
  const Study study = checked_study(settings.text("config"), settings.words("preset"), settings.words("set"));
  const ExperimentFolder folder(output_folder(settings, study.config));
  const Runner runner(study, folder);
  if (settings.flag("dry-run")) return list_runs(study, runner);
  folder.open(study.config, settings.text("config"));
  const Index kept = std::ssize(study.runs) - runner.run_all(context);
  Summary summary = publish(study, folder, context);
  if (kept > 0)
    summary.text.insert(0, fmt::format("kept from before: {} of {} runs\n", kept, study.runs.size()));
  return std::move(summary.add("kept", kept));
}

Summary redraw_experiment(const Settings& settings, const Context& context) {
  const ExperimentFolder folder(settings.text("folder"));
  if (!exists(folder.config())) {
    throw InputError(fmt::format("{}: not a folder that `stot run` wrote, since it has no {}",
                                 folder.root().string(), folder.config().filename().string()));
  }
  return publish(checked_study(folder.config(), {}, settings.words("set")), folder, context);
}

}  // namespace

Command experiment_command() {
  return {
      .name = "run",
      .brief = "Run an experiment from a config: traces, figures and a report",
      .description = kRunDescription,
      .positionals = {{.name = "config", .type = OptionType::input, .help = "A TOML file", .required = true}},
      .options =
          OptionTable{
              {.name = "output",
               .type = OptionType::folder,
               .help = "The folder to write (default: results/NAME, after the config)"},
              override_option(),
              {.name = "preset",
               .type = OptionType::repeated,
               .help = "Apply the config's table [presets.NAME]; may be repeated",
               .placeholder = "NAME"},
              {.name = "dry-run", .type = OptionType::flag, .help = "List the runs and write nothing"}} +
          pick_options(runtime_options(), {"threads"}),
      .run = run_experiment};
}

Command plot_command() {
  return {.name = "plot",
          .brief = "Redraw an experiment's figures and report from its traces",
          .description = kPlotDescription,
          .positionals = {{.name = "folder",
                           .type = OptionType::input,
                           .help = "What `stot run` wrote",
                           .required = true}},
          .options = {override_option()},
          .run = redraw_experiment};
}

}  // namespace stot
