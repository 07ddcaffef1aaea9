#include <fmt/format.h>

#include <cmath>

#include "hdf5/library.h"
#include "hdf5/node_tables.h"
#include "stot/core/error.h"
#include "stot/io/result_file.h"
#include "write/result_format.h"

namespace stot {
namespace {

/// A numeric dataset of a result file, with one or two axes.
class SavedArray {
 public:
  SavedArray(hid_t file, const std::string& path, const std::string& name) : name_(path + ":" + name) {
    const hdf5::Lock lock;
    dataset_ = hdf5::Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT), name_);
    const hdf5::Handle space(H5Dget_space(dataset_), name_);
    axes_ = H5Sget_simple_extent_ndims(space);
    if (axes_ != 1 && axes_ != 2) throw InputError(name_ + ": must have one or two axes");
    H5Sget_simple_extent_dims(space, shape_, nullptr);
    element_bytes_ = Index(H5Tget_size(hdf5::Handle(H5Dget_type(dataset_), name_)));
    if (double(H5Dget_storage_size(dataset_)) == 0 && rows() != 0 && columns() != 0) {
      throw InputError(name_ + ": holds no data");
    }
  }

  const std::string& name() const { return name_; }
  Index rows() const { return Index(shape_[0]); }
  Index columns() const { return Index(shape_[1]); }
  Index element_bytes() const { return element_bytes_; }

  template <class Scalar>
  void read(RowRange range, Scalar* values) const {
    if (range.count == 0 || columns() == 0) return;
    const hdf5::Lock lock;
    const hsize_t start[] = {hsize_t(range.first), 0};
    const hsize_t count[] = {hsize_t(range.count), shape_[1]};
    const hdf5::Handle in_file(H5Dget_space(dataset_), name_);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, count, nullptr);
    const hdf5::Handle in_memory(H5Screate_simple(axes_, count, nullptr), name_);
    const hid_t type = std::is_integral_v<Scalar> ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
    hdf5::check(H5Dread(dataset_, type, in_memory, in_file, H5P_DEFAULT, values), name_);
  }

  void expect_list(std::optional<Index> length) const {
    if (columns() != 1) throw InputError(name_ + ": must have one axis");
    if (length && rows() != *length) {
      throw InputError(fmt::format("{}: has {} entries, but the result needs {}", name_, rows(), *length));
    }
  }

 private:
  std::string name_;
  hdf5::Handle dataset_;
  int axes_ = 0;
  hsize_t shape_[2] = {0, 1};
  Index element_bytes_ = 0;
};

/// It holds the file open, so it goes on working when the file is replaced or removed.
class SavedCloud final : public Source {
 public:
  SavedCloud(SavedArray points, std::optional<SavedArray> weights)
      : points_(std::move(points)),
        weights_(std::move(weights)),
        info_{.name = points_.name(),
              .rows = points_.rows(),
              .dimension = points_.columns(),
              .weighted = weights_.has_value(),
              .fits_float32 = points_.element_bytes() == sizeof(float)} {
    if (weights_) weights_->expect_list(points_.rows());
  }

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override { points_.read(rows, points); }
  void read_weights(RowRange rows, double* weights) const override {
    if (!weights_) return Source::read_weights(rows, weights);
    weights_->read(rows, weights);
  }

 private:
  SavedArray points_;
  std::optional<SavedArray> weights_;
  SourceInfo info_;
};

class ResultReader {
 public:
  explicit ResultReader(std::string path) : path_(std::move(path)) {
    if (!std::filesystem::exists(path_)) refuse("no such file");
    file_ = hdf5::open_file(path_);
    if (H5Aexists(file_, "format_version") <= 0 || !has("potential")) {
      refuse("this is not a result file; `stot solve --output FILE` writes one");
    }
    if (const double version = number("format_version"); version != result_format::kVersion) {
      refuse(fmt::format("the result has format {}, and this stot reads format {}", version,
                         result_format::kVersion));
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", path_, cause));
  }

  bool has(const std::string& name) const { return H5Lexists(file_, name.c_str(), H5P_DEFAULT) > 0; }

  double number(const char* name) const {
    double value = 0;
    hdf5::check(H5Aread(attribute(name), H5T_NATIVE_DOUBLE, &value), path_ + ": " + name);
    return value;
  }

  std::string text(const char* name) const {
    const hdf5::Handle stored = attribute(name);
    const hdf5::Handle type(H5Aget_type(stored), path_);
    if (H5Tis_variable_str(type) <= 0) refuse(fmt::format("the attribute {} is not a string", name));
    char* characters = nullptr;
    hdf5::check(H5Aread(stored, type, static_cast<void*>(&characters)), path_ + ": " + name);
    std::string value = characters != nullptr ? characters : "";
    H5free_memory(characters);
    return value;
  }

  template <class List = Vector>
  List list(const std::string& name, std::optional<Index> length = {}) const {
    const SavedArray array(file_, path_, name);
    array.expect_list(length);
    List values(array.rows());
    array.read({0, array.rows()}, values.data());
    return values;
  }

  SourcePtr cloud(const std::string& group) const {
    std::optional<SavedArray> weights;
    if (has(group + "/weights")) weights.emplace(file_, path_, group + "/weights");
    return std::make_shared<SavedCloud>(SavedArray(file_, path_, group + "/points"), std::move(weights));
  }

 private:
  hdf5::Handle attribute(const char* name) const {
    hdf5::Handle stored(H5Aopen(file_, name, H5P_DEFAULT), path_);
    if (H5Sget_simple_extent_npoints(hdf5::Handle(H5Aget_space(stored), path_)) != 1) {
      refuse(fmt::format("the attribute {} is not a single value", name));
    }
    return stored;
  }

  hdf5::Lock lock_;
  std::string path_;
  hdf5::Handle file_;
};

Cost read_saved_cost(const ResultReader& file) {
  const std::string kind = file.text("cost_kind");
  const std::string name = file.text("cost");
  if (kind == result_format::kCostKinds[size_t(Cost::Kind::built_in)]) return Cost::parse(name);
  if (kind == result_format::kCostKinds[size_t(Cost::Kind::matrix)]) return Cost::matrix();
  return Cost::custom(name, [name](const auto& /*x*/, const auto& /*y*/, const auto& /*costs*/) {
    throw InputError(
        fmt::format("the result was solved with the custom cost '{}', which a file cannot hold; "
                    "put that cost into the problem",
                    name));
  });
}

Problem read_saved_problem(const ResultReader& file) {
  return {.source = file.has("source") ? file.cloud("source") : nullptr,
          .target = file.cloud("target"),
          .cost = read_saved_cost(file),
          .epsilon = file.number("epsilon"),
          .unbalanced = {file.number("source_penalty"), file.number("target_penalty")}};
}

void read_saved_plan(const ResultReader& file, const Problem& problem, Result& result) {
  std::optional<Index> rows;
  if (problem.source) rows = problem.source->info().rows;
  if (file.has("source_potential")) {
    result.source_potential = file.list("source_potential", rows);
    rows = result.source_potential.size();
  }
  if (!file.has("plan")) return;
  SparsePlan& plan = result.plan;
  plan.mass = file.list("plan/mass");
  plan.row = file.list<IndexVector>("plan/row", plan.mass.size());
  plan.col = file.list<IndexVector>("plan/col", plan.mass.size());
  for (Index i = 0; i < plan.mass.size(); ++i) {
    const bool row_fits = plan.row[i] >= (i > 0 ? plan.row[i - 1] : 0) && (!rows || plan.row[i] < *rows);
    if (!row_fits || plan.col[i] < 0 || plan.col[i] >= result.potential.size()) {
      file.refuse(fmt::format("entry {} of the plan is out of range or out of order", i));
    }
  }
}

std::vector<TracePoint> read_saved_trace(const ResultReader& file) {
  std::vector<TracePoint> trace(file.list("trace/passes").size());
  for (const auto& [name, column] : kTraceColumns) {
    const Vector values = file.list(std::string("trace/") + name, trace.size());
    for (Index i = 0; i < values.size(); ++i) trace[i].*column = values[i];
  }
  return trace;
}

}  // namespace

SavedResult read_result(const std::filesystem::path& path) {
  const ResultReader file(path.string());
  SavedResult saved{.problem = read_saved_problem(file)};
  Result& result = saved.result;
  for (const auto& [name, figure] : result_format::kFigures) {
    if (const double value = file.number(name); !std::isnan(value)) result.*figure = value;
  }
  result.stop_reason = parse_stop_reason(file.text("stop_reason"));
  result.method = file.text("method");
  result.epsilon = saved.problem.epsilon;
  result.passes = file.number("passes");
  result.samples = std::llround(file.number("samples"));
  result.seconds = file.number("seconds");
  result.potential = file.list("potential", saved.problem.target->info().rows);
  read_saved_plan(file, saved.problem, result);
  result.trace = read_saved_trace(file);
  if (file.has("columns"))
    saved.columns = reading::read_small_texts(reading::Node::open_root(path.string()).member("columns"));
  return saved;
}

}  // namespace stot
