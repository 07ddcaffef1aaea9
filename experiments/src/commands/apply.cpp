#include <fmt/format.h>

#include "commands/commands.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/progress.h"
#include "stot/experiments/solve_options.h"
#include "stot/io/hdf5_writer.h"
#include "stot/io/result_file.h"
#include "stot/solvers/transport.h"

namespace stot {
namespace {

constexpr const char* kApplyDescription =
    R"(Streams any number of POINTS, seen or new, through the RESULT of `stot solve --output`, and writes one
answer per row to an HDF5 file. Rows that an exact result was solved on follow the exact plan.
Indices count from 0.

Examples:
  stot apply r.h5 new.h5 --assign --output out.h5          /index: each row's target
  stot apply r.h5 new.h5 --map --output out.h5             /points: where each row goes on average
  stot apply r.h5 a.h5 --top-k 5 --output out.h5           /index and /mass: the plan's largest entries
  stot apply r.h5 noise.h5 --sample --output out.h5        /index: a target drawn for each row
  stot apply r.h5 a.h5 --pairs 1000 --output out.h5        /row and /index: pairs drawn from the plan
  stot apply r.h5 b.h5 --reverse --map --output out.h5     from the target to the source)";

OptionTable apply_options() {
  const auto flag = [](const char* name, const char* help) {
    return OptionSpec{.name = name, .type = OptionType::flag, .help = help};
  };
  const auto count = [](const char* name, const char* help, const char* placeholder) {
    return OptionSpec{
        .name = name, .type = OptionType::integer, .help = help, .minimum = 1, .placeholder = placeholder};
  };
  return grouped(
      "Answers",
      {flag("assign", "The target that gets most of each row"),
       flag("map", "The barycentre of where each row goes; may join any other answer but pairs"),
       count("top-k", "Each row's K largest entries of the plan, padded with index -1 and mass 0", "K"),
       flag("sample", "One target per row, drawn from the plan"),
       count("pairs", "N independent pairs of a row and a target, drawn from the plan", "N"),
       flag("reverse", "POINTS are like the target's, and go to the source"),
       {.name = "source",
        .type = OptionType::data,
        .help = "For --reverse, if the source was endless or too large to be kept in the result"},
       {.name = "output", .type = OptionType::output, .help = "The HDF5 file to write"}});
}

ApplyRequest request_from(const Settings& settings) {
  const ApplyRequest request{.assign = settings.flag("assign"),
                             .map = settings.flag("map"),
                             .top_k = settings.get<Index>("top-k").value_or(0),
                             .sample = settings.flag("sample")};
  const int indices =
      int{request.assign} + int{request.top_k > 0} + int{request.sample} + int{settings.has("pairs")};
  if (indices == 0 && !request.map)
    throw InputError("say what to compute: assign, map, top-k, sample or pairs");
  if (indices > 1) throw InputError("assign, top-k, sample and pairs each write `index`, so choose one");
  if (request.map && settings.has("pairs"))
    throw InputError("map has one answer per row, so it cannot join pairs");
  return request;
}

/// Sends answers to the output file as they come, and keeps them for a caller that wants arrays.
class AnswerSink {
 public:
  AnswerSink(const Settings& settings, const Context& context)
      : keeps_(context.wants_arrays && !settings.has("output")) {
    if (!keeps_) writer_.emplace(settings.text("output"));
  }

  /// Rows of a dataset of `all_rows`, which come in order. An empty part was not asked for.
  template <class Part>
  void add(const std::string& name, const Part& part, Index first_row, Index all_rows) {
    if (part.size() == 0) return;
    if (keeps_) {
      Summary::Item& whole = kept_[name];
      if (first_row == 0) whole = Part(all_rows, part.cols());
      std::get<Part>(whole).middleRows(first_row, part.rows()) = part;
      return;
    }
    if (first_row == 0) {
      const bool is_index = std::is_same_v<typename Part::Scalar, Index>;
      writer_->create(
          name, Part::IsVectorAtCompileTime ? std::vector{all_rows} : std::vector{all_rows, part.cols()},
          {.element = is_index ? Element::int64 : Element::float64});
    }
    writer_->append(name, part.data(), part.rows());
  }

  void finish(Summary& summary) {
    if (writer_) writer_->commit();
    for (auto& [name, item] : kept_) summary.add(name, std::move(item));
  }

 private:
  bool keeps_;
  std::optional<Hdf5Writer> writer_;
  std::map<std::string, Summary::Item> kept_;
};

SavedResult open_result(const Settings& settings, const Context& context, const Runtime& runtime) {
  const std::string& path = settings.text("result");
  SavedResult saved = read_result(path);
  if (!saved.result.converged()) {
    context.note(fmt::format("{} did not converge ({})", path, to_string(saved.result.stop_reason)));
  }
  if (settings.has("source")) {
    if (!settings.flag("reverse") || saved.result.plan.mass.size() > 0) {
      throw InputError("source is only for the reverse direction of a result without an exact plan");
    }
    saved.problem.source = open_input_in_order(settings, "source", "source-", runtime, saved.columns);
  } else if (settings.flag("reverse") && !saved.problem.source &&
             saved.problem.cost.kind() != Cost::Kind::matrix) {
    throw InputError(
        fmt::format("{} does not hold its source, which was endless or too large; name a finite one "
                    "with the option source",
                    path));
  }
  return saved;
}

Summary run_apply(const Settings& settings, const Context& context) {
  const auto start = std::chrono::steady_clock::now();
  const ApplyRequest request = request_from(settings);
  if (!settings.has("output") && !context.wants_arrays) throw InputError("output is required");
  const Runtime runtime = make_runtime(settings, context);
  const SavedResult saved = open_result(settings, context, runtime);
  const SourcePtr points = open_input_in_order(settings, "points", "", runtime, saved.columns);
  const Index rows = points->info().rows.value_or(0);
  if (points->info().rows == 0) throw InputError(fmt::format("{} has no rows", points->info().name));
  Transport transport(saved.problem, saved.result,
                      settings.flag("reverse") ? Direction::reverse : Direction::forward, runtime);

  AnswerSink sink(settings, context);
  if (const auto count = settings.get<Index>("pairs")) {
    context.status("drawing pairs");
    const Pairs pairs = transport.pairs(*points, *count);
    sink.add("row", pairs.row, 0, *count);
    sink.add("index", pairs.destination, 0, *count);
  } else {
    const WorkProgress progress("applying", rows);
    transport.stream(*points, request, [&](const Applied& part) {
      sink.add("index", request.sample ? part.sampled : part.assigned, part.first_row, rows);
      sink.add("index", part.top, part.first_row, rows);
      sink.add("mass", part.top_mass, part.first_row, rows);
      sink.add("points", part.mapped, part.first_row, rows);
      context.status(progress.describe(part.first_row + part.rows));
    });
  }
  Summary summary;
  sink.finish(summary);
  summary.add("rows", rows)
      .add("result_converged", saved.result.converged())
      .add("seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return summary;
}

}  // namespace

Command apply_command() {
  return {.name = "apply",
          .brief = "Stream points through a solved transport",
          .description = kApplyDescription,
          .positionals =
              {{.name = "result", .type = OptionType::input, .help = "A result file", .required = true},
               data_argument("points", "The rows to move")},
          .options = apply_options() + runtime_options() + selector_options() + selector_options("source-"),
          .run = run_apply};
}

}  // namespace stot
