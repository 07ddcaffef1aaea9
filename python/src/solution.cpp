#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/unique_ptr.h>

#include <mutex>

#include "call.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/use_options.h"
#include "stot/io/output_file.h"
#include "stot/io/result_file.h"
#include "stot/solvers/transport.h"

namespace stot::python {
namespace {

template <class Scalar>
using ListArray = nb::ndarray<const Scalar, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using LabelArray = ListArray<Index>;
using NumberArray = ListArray<double>;
using PotentialArray = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <class Scalar>
Eigen::VectorX<Scalar> to_vector(const ListArray<Scalar>& list) {
  return Eigen::Map<const Eigen::VectorX<Scalar>>(list.data(), Index(list.size()));
}

/// What stands behind stot.Result.
class Solved {
 public:
  /// The caller may change its arrays after the solve, so small ones are copied.
  Solved(Problem problem, Result result, const Runtime& runtime,
         std::vector<std::filesystem::path> inputs = {})
      : problem_(std::move(problem)),
        result_(std::move(result)),
        runtime_(runtime),
        inputs_(std::move(inputs)) {
    problem_.source = detach(problem_.source);
    problem_.target = detach(problem_.target);
    runtime_.cancel = &cancel_;
  }

  const Problem& problem() const { return problem_; }
  const Result& result() const { return result_; }
  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

  /// Runs `job` without the GIL, one at a time.
  void work(const std::function<void(const Runtime&)>& job) {
    run_released(cancel_, [&] {
      const std::lock_guard lock(mutex_);
      with_threads(runtime_.threads, [&] { job(runtime_); });
    });
  }

  /// Only inside work(). It is kept, because training loops apply a result to many small batches.
  Transport& transport(bool reverse, std::optional<std::uint64_t> seed) {
    const std::pair key(reverse, seed.value_or(runtime_.seed));
    if (!transport_ || key != transport_key_) {
      Runtime runtime = runtime_;
      runtime.seed = key.second;
      transport_.emplace(problem_, result_, reverse ? Direction::reverse : Direction::forward, runtime);
      transport_key_ = key;
    }
    return *transport_;
  }

  const SourcePtr& own_rows(bool reverse) const {
    const SourcePtr& own = reverse ? problem_.target : problem_.source;
    if (!own) {
      throw InputError("the result does not hold its source, which was endless or large; pass the points");
    }
    return own;
  }

  Words columns;  ///< The names of the coordinates, if they have any.

 private:
  Problem problem_;
  Result result_;
  Runtime runtime_;
  std::vector<std::filesystem::path> inputs_;
  std::atomic<bool> cancel_{false};
  std::mutex mutex_;
  std::optional<Transport> transport_;
  std::pair<bool, std::uint64_t> transport_key_;
};

Settings points_settings(const nb::dict& keywords) {
  return to_settings({.positionals = {data_argument("points", "")}, .options = selector_options()}, keywords);
}

Summary summarise_plan(SparsePlan plan) {
  Summary summary;
  summary.add("row", std::move(plan.row)).add("col", std::move(plan.col)).add("mass", std::move(plan.mass));
  return summary;
}

std::unique_ptr<Solved> solve_keywords(const nb::dict& keywords, const NumberArray& initial_potential,
                                       const Observers& observers) {
  const Settings settings = to_settings(find_command("solve"), keywords);
  std::unique_ptr<Solved> solved;
  run_observed(settings, observers, [&](const Context& context) {
    auto [problem, result] = solve_from_settings(settings, context, to_vector(initial_potential));
    if (result.stop_reason == StopReason::interrupted) throw Interrupted();
    solved = std::make_unique<Solved>(std::move(problem), std::move(result), make_runtime(settings),
                                      data_files(settings));
    solved->columns = cloud_columns(settings);
  });
  return solved;
}

std::unique_ptr<Solved> load_solved(const std::filesystem::path& path) {
  const nb::gil_scoped_release released;
  SavedResult saved = read_result(path);
  auto solved = std::make_unique<Solved>(std::move(saved.problem), std::move(saved.result), Runtime());
  solved->columns = std::move(saved.columns);
  return solved;
}

void save_solved(Solved& solved, const std::filesystem::path& path) {
  solved.work([&](const Runtime& runtime) {
    check_output(path, solved.inputs());
    write_result(path, solved.problem(), solved.result(), runtime, solved.columns);
  });
}

nb::object solved_columns(const Solved& solved) {
  return to_dict(std::move(Summary().add("names", solved.columns)))["names"];
}

nb::dict solved_arrays(const Solved& solved) {
  const Result& result = solved.result();
  Summary summary = summarise_plan(result.plan);
  summary.add("potential", result.potential).add("source_potential", result.source_potential);
  const auto column = [&](double TracePoint::*figure) {
    Vector values(result.trace.size());
    for (Index i = 0; i < values.size(); ++i) values[i] = result.trace[i].*figure;
    return values;
  };
  Summary trace;
  for (const auto& [name, figure] : kTraceColumns) trace.add(name, column(figure));
  nb::dict arrays = to_dict(std::move(summary));
  arrays["trace"] = to_dict(std::move(trace));
  return arrays;
}

nb::dict apply_solved(Solved& solved, const std::string& job, const nb::dict& keywords, bool reverse,
                      Index count, std::optional<std::uint64_t> seed) {
  const Settings settings = points_settings(keywords);
  Summary summary;
  solved.work([&](const Runtime& runtime) {
    const SourcePtr rows = settings.has("points")
                               ? open_input_in_order(settings, "points", "", runtime, solved.columns)
                               : solved.own_rows(reverse);
    Transport& transport = solved.transport(reverse, seed);
    if (job == "plan")
      summary = summarise_plan(transport.plan(*rows, count > 0 ? count : transport.destination_count()));
    if (job == "assign") summary.add("index", transport.assign(*rows));
    if (job == "map") summary.add("points", transport.map(*rows));
    if (job == "sample") summary.add("index", transport.sample(*rows));
    if (job == "pairs") {
      Pairs pairs = transport.pairs(*rows, count);
      summary.add("row", std::move(pairs.row)).add("col", std::move(pairs.destination));
    }
    summary.add("rows", rows->info().rows.value_or(0)).add("destinations", transport.destination_count());
  });
  return to_dict(std::move(summary));
}

nb::dict solved_gradients(Solved& solved) {
  Gradients gradients;
  solved.work([&](const Runtime& runtime) {
    solved.own_rows(false);
    gradients = value_gradients(solved.problem(), solved.result(), runtime);
  });
  return to_dict(summarise_gradients(std::move(gradients)));
}

nb::tuple fit_adaptation(const nb::dict& keywords, const LabelArray& labels, const Observers& observers) {
  const Settings settings = to_settings(find_command("adapt"), keywords);
  Adaptation adaptation;
  std::unique_ptr<Solved> solved;
  run_observed(settings, observers, [&](const Context& context) {
    const auto [source, target] = open_clouds(settings, make_runtime(settings, context));
    adaptation = adapt(source, to_vector(labels), target, make_adapt_options(settings, context));
    solved = std::make_unique<Solved>(adaptation.problem, adaptation.result, make_runtime(settings));
  });
  return nb::make_tuple(std::move(solved), to_array(std::move(adaptation.class_potentials)),
                        to_array(std::move(adaptation.mapped_source)));
}

nb::object map_adapted(Solved& solved, const LabelArray& labels, const PotentialArray& potentials,
                       const Rows& rows) {
  Matrix mapped;
  solved.work([&](const Runtime& runtime) {
    const Adaptation adaptation{.problem = solved.problem(),
                                .result = solved.result(),
                                .source_labels = to_vector(labels),
                                .class_potentials = Eigen::Map<const Matrix>(
                                    potentials.data(), potentials.shape(0), potentials.shape(1))};
    mapped = map_rows(adaptation, *rows.source, runtime);
  });
  return to_array(std::move(mapped));
}

nb::object classify_adapted(Solved& solved, const LabelArray& labels, const Rows& mapped, const Rows& rows) {
  IndexVector classes;
  solved.work([&](const Runtime& runtime) {
    classes = nearest_labels(mapped.source, to_vector(labels), *rows.source, solved.problem().cost, runtime);
  });
  return to_array(std::move(classes));
}

}  // namespace

void bind_solution(nb::module_& module) {
  nb::class_<Solved>(module, "Solved")
      .def("outcome", [](const Solved& solved) { return to_outcome(summarise(solved.result())); })
      .def("source_rows",
           [](const Solved& solved) {
             return solved.problem().source ? solved.problem().source->info().rows : std::nullopt;
           })
      .def("cost", [](const Solved& solved) { return solved.problem().cost.name(); })
      .def("columns", solved_columns)
      .def("name_columns", [](Solved& solved, Words names) { solved.columns = std::move(names); })
      .def("arrays", solved_arrays)
      .def("save", save_solved)
      .def("apply", apply_solved, nb::arg("job"), nb::arg("keywords"), nb::arg("reverse"), nb::arg("count"),
           nb::arg("seed").none())
      .def("gradients", solved_gradients)
      .def("map_adapted", map_adapted)
      .def("classify_adapted", classify_adapted);
  module.def("solve", solve_keywords);
  module.def("load", load_solved);
  module.def("adapt", fit_adaptation);
}

}  // namespace stot::python
