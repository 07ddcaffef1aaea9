#include "stot/core/survey.h"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <limits>

#include "buffer.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {
namespace {

constexpr Index kEndlessSurveyRows = 4096;

/// Gathers a Survey, batch by batch.
class Surveyor {
 public:
  explicit Surveyor(Index dimension) {
    survey_.mean = Vector::Zero(dimension);
    survey_.lowest = Vector::Constant(dimension, std::numeric_limits<double>::infinity());
    survey_.highest = -survey_.lowest;
  }

  void add(const Batch& batch) {
    double* __restrict sum = survey_.mean.data();
    double* __restrict lowest = survey_.lowest.data();
    double* __restrict highest = survey_.highest.data();
    for (Index i = 0; i < batch.size; ++i) {
      const double* point = batch.point(i);
      const double weight = batch.weights[i];
      for (Index k = 0; k < batch.dimension; ++k) {
        sum[k] += weight * point[k];
        lowest[k] = point[k] < lowest[k] ? point[k] : lowest[k];
        highest[k] = point[k] > highest[k] ? point[k] : highest[k];
      }
    }
    survey_.rows += batch.size;
    survey_.total_weight += batch.weight_vector().sum();
    survey_.largest_weight = std::max(survey_.largest_weight, batch.weight_vector().maxCoeff());
    const size_t bytes = batch.size * sizeof(double);
    survey_.fingerprint = mix_key(survey_.fingerprint, XXH3_64bits(batch.points, bytes * batch.dimension));
    survey_.fingerprint = mix_key(survey_.fingerprint, XXH3_64bits(batch.weights, bytes));
  }

  /// A non-finite coordinate or weight poisons the sums, which is far cheaper to see than to look for.
  bool all_finite() const { return survey_.mean.allFinite() && std::isfinite(survey_.total_weight); }

  Survey finish() {
    survey_.mean /= survey_.total_weight;
    return std::move(survey_);
  }

 private:
  Survey survey_;
};

/// A copy of a source's rows, in float32 where that loses nothing.
class RowCopy {
 public:
  static Index bytes(const SourceInfo& info) {
    return *info.rows * (info.dimension * (info.fits_float32 ? 4 : 8) + (info.weighted ? 8 : 0));
  }

  explicit RowCopy(const SourceInfo& info) : info_(info), weights_(info.weighted ? *info.rows : 0) {
    if (info.fits_float32) {
      floats_->reserve(*info.rows * info.dimension);
    } else {
      doubles_->reserve(*info.rows * info.dimension);
    }
  }

  void add(const Batch& batch) {
    const Index values = batch.size * batch.dimension;
    if (info_.fits_float32) {
      std::copy_n(batch.points, values, floats_->data() + batch.first_row * batch.dimension);
    } else {
      std::copy_n(batch.points, values, doubles_->data() + batch.first_row * batch.dimension);
    }
    if (info_.weighted) weights_.segment(batch.first_row, batch.size) = batch.weight_vector();
  }

  SourcePtr finish() {
    const auto view = [&](const auto& values) {
      return view_source(values->data(), *info_.rows, info_.dimension, std::move(weights_), info_.name,
                         values);
    };
    return info_.fits_float32 ? view(floats_) : view(doubles_);
  }

 private:
  const SourceInfo& info_;
  std::shared_ptr<Buffer<float>> floats_ = std::make_shared<Buffer<float>>();
  std::shared_ptr<Buffer<double>> doubles_ = std::make_shared<Buffer<double>>();
  Vector weights_;
};

std::string describe_fault(const Batch& batch, Index i, const Cost& cost, std::string_view role) {
  const bool matrix = cost.kind() == Cost::Kind::matrix;
  for (Index k = 0; k < batch.dimension; ++k) {
    const double value = batch.point(i)[k];
    if (std::isfinite(value)) continue;
    return fmt::format("non-finite ({}) {} in column {} of the {} {}", std::isnan(value) ? "NaN" : "infinite",
                       matrix ? "entry" : "coordinate", k, matrix ? "cost" : role,
                       matrix ? "matrix" : "points");
  }
  const double weight = batch.weights[i];
  if (!std::isfinite(weight)) {
    return fmt::format("non-finite ({}) weight in the {} weights", std::isnan(weight) ? "NaN" : "infinite",
                       role);
  }
  if (weight < 0) return fmt::format("negative weight {} in the {} weights", weight, role);
  const std::string_view objection = cost.objection(batch.point(i), batch.dimension);
  return objection.empty() ? std::string() : fmt::format("{} in the {} points", objection, role);
}

bool has_objection(const Batch& batch, const Cost& cost) {
  if (batch.weight_vector().minCoeff() < 0) return true;
  for (Index i = 0; i < batch.size; ++i) {
    if (!cost.objection(batch.point(i), batch.dimension).empty()) return true;
  }
  return false;
}

void report_first_fault(const Batch& batch, const Source& source, const Cost& cost, std::string_view role) {
  for (Index i = 0; i < batch.size; ++i) {
    const std::string fault = describe_fault(batch, i, cost, role);
    if (fault.empty()) continue;
    throw InputError(
        fmt::format("{}: {}, {}", source.info().name, fault, source.describe_row(batch.row_number(i))));
  }
  throw InputError(fmt::format("{}: the {} coordinates or weights are too large to add up in float64",
                               source.info().name, role));
}

}  // namespace

void check_batch(const Batch& batch, const Source& source, const Cost& cost, std::string_view role) {
  if (batch.size == 0) return;
  if (!std::isfinite(batch.point_matrix().sum() + batch.weight_vector().sum()) ||
      has_objection(batch, cost)) {
    report_first_fault(batch, source, cost, role);
  }
}

CheckedSource check_source(SourcePtr source, const Cost& cost, std::string_view role, const Runtime& runtime,
                           MemoryBudget* budget) {
  const SourceInfo& info = source->info();
  if (info.rows == 0 || (info.dimension == 0 && cost.kind() != Cost::Kind::matrix)) {
    throw InputError(fmt::format("{}: the {} is empty: it has no {}", info.name, role,
                                 info.rows == 0 ? "rows" : "columns"));
  }
  std::optional<RowCopy> copy;
  if (budget != nullptr && info.rows && !info.in_memory && budget->try_reserve(RowCopy::bytes(info))) {
    copy.emplace(info);
  }

  Surveyor surveyor(info.dimension);
  const RowRange all{0, info.rows.value_or(kEndlessSurveyRows)};
  stream_rows(*source, std::span(&all, 1), {}, runtime, [&](const Batch& batch) {
    surveyor.add(batch);
    if (!surveyor.all_finite() || has_objection(batch, cost)) report_first_fault(batch, *source, cost, role);
    if (copy) copy->add(batch);
  });
  Survey survey = surveyor.finish();
  if (!(survey.total_weight >= std::numeric_limits<double>::min())) {
    throw InputError(fmt::format("{}: the {} weights sum to zero", info.name, role));
  }
  return {copy ? copy->finish() : std::move(source), std::move(survey)};
}

Measure load_measure(const CheckedSource& checked, const Runtime& runtime) {
  const Source& source = *checked.source;
  const Index dimension = source.info().dimension;
  if (!source.info().rows) {
    throw InputError(fmt::format("{} is endless, and a finite cloud is needed here", source.info().name));
  }
  const Index rows = *source.info().rows;
  Measure measure{Matrix(rows, dimension), Vector(rows)};
  advise_huge_pages(measure.points.data(), measure.points.size() * Index{sizeof(double)});
  const Index piece_rows = source.info().sequential ? rows : default_batch_rows(dimension);
  parallel_for(divide_up(rows, piece_rows), [&](Index piece) {
    runtime.check_cancelled();
    const RowRange range{piece * piece_rows, std::min(piece_rows, rows - piece * piece_rows)};
    source.read(range, measure.points.data() + range.first * dimension);
    source.read_weights(range, measure.weights.data() + range.first);
  });
  measure.weights /= checked.survey.total_weight;
  return measure;
}

Measure load_measure(const SourcePtr& source, const Cost& cost, std::string_view role,
                     const Runtime& runtime) {
  return load_measure(check_source(source, cost, role, runtime), runtime);
}

void check_same_dimension(const Source& source, const Source& target) {
  const SourceInfo& from = source.info();
  const SourceInfo& to = target.info();
  if (from.dimension == to.dimension) return;
  throw InputError(fmt::format("the dimensions differ: {} has {} columns and {} has {}", from.name,
                               from.dimension, to.name, to.dimension));
}

}  // namespace stot
