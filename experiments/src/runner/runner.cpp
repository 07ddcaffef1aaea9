#include "runner/runner.h"

#include <fmt/format.h>

#include "runner/datasets.h"
#include "runner/execute.h"
#include "stot/experiments/progress.h"

namespace stot {
namespace {

std::set<std::string> wanted_pictures(const Run& run, const Config& config) {
  if (run.is_reference) return {"potential"};
  std::set<std::string> kinds;
  for (const FigureSpec& figure : config.figures) {
    if (run.repeat == 0 && figure.is_picture() && figure.where.matches(run.coordinates)) {
      kinds.insert(figure.settings.text("kind"));
    }
  }
  return kinds;
}

Reference load_reference(const Run& run, const Job& job, const Study& study, const ExperimentFolder& folder) {
  Reference reference{.value = job.own.get<double>("reference.value")};
  if (!run.reference) return reference;
  const Run& solved = study.runs[*run.reference];
  const std::optional<Row> result = folder.result(solved, make_job(solved, study.config));
  if (!result || result->text("status") == "failed") throw InputError("its reference failed");
  if (!reference.value) reference.value = headline_figure(*result);
  if (Arrays arrays = folder.arrays(solved); arrays.contains("potential"))
    reference.potential = arrays["potential"];
  return reference;
}

Outcome attempt_run(const Run& run, const Job& job, const Study& study, const ExperimentFolder& folder,
                    Datasets& datasets, const Context& context, Words& bad_inputs) {
  try {
    const Reference reference = load_reference(run, job, study, folder);
    Settings settings = datasets.supply(job, context);
    if (job.own.flag("keep-outputs") && settings.find("output") != nullptr) {
      const char* extension = job.command->name == "recolor" ? ".png" : ".h5";
      settings.set("output", folder.place("outputs", run.name + extension).string());
    }
    return execute(job, settings, reference, wanted_pictures(run, study.config), context);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    if (dynamic_cast<const InputError*>(&error) != nullptr) bad_inputs.emplace_back(error.what());
    Outcome failure;
    failure.result.set("status", std::string("failed")).set("error", std::string(error.what()));
    return failure;
  }
}

}  // namespace

Runner::Runner(const Study& study, const ExperimentFolder& folder) : study_(study), folder_(folder) {
  for (const Run& run : study.runs) {
    std::string stamp = fmt::format("{} {}\n", version(), fmt::join(wanted_pictures(run, study.config), " "));
    stamp += stamp_inputs(make_job(run, study.config));
    if (run.reference)
      stamp += stamps_[*run.reference] + make_job(study.runs[*run.reference], study.config).describe();
    stamps_.push_back(std::move(stamp));
  }
}

bool Runner::is_kept(std::size_t run) const {
  return folder_.holds(study_.runs[run], make_job(study_.runs[run], study_.config), stamps_[run]);
}

Index Runner::run_all(const Context& context) const {
  std::vector<std::size_t> pending;
  for (std::size_t k = 0; k < study_.runs.size(); ++k) {
    if (!is_kept(k)) pending.push_back(k);
  }
  Datasets datasets(folder_);
  Words bad_inputs;
  const WorkProgress progress("runs", static_cast<double>(pending.size()));
  for (std::size_t done = 0; done < pending.size(); ++done) {
    Runtime{.cancel = context.cancel}.check_cancelled();
    const Run& run = study_.runs[pending[done]];
    const std::string heading = fmt::format("{}  {}", progress.describe(static_cast<double>(done)), run.name);
    const Context inner{
        .cancel = context.cancel,
        .status = [&](std::string_view text) { context.status(fmt::format("{}  {}", heading, text)); },
        .note = context.note};
    inner.status("");
    const Job job = make_job(run, study_.config);
    folder_.save(run, job, stamps_[pending[done]],
                 attempt_run(run, job, study_, folder_, datasets, inner, bad_inputs));
  }
  if (bad_inputs.size() == study_.runs.size()) throw InputError(bad_inputs.front());
  return std::ssize(pending);
}

}  // namespace stot
