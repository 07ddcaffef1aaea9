#include "stot/core/survey.h"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <limits>

#include "buffer.h"
#include "stot/core/communicator.h"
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
    std::uint64_t fingerprint = 0;
    for (Index i = 0; i < batch.size; ++i) {
      const double* point = batch.point(i);
      const double weight = batch.weights[i];
      for (Index k = 0; k < batch.dimension; ++k) {
        sum[k] += weight * point[k];
        lowest[k] = point[k] < lowest[k] ? point[k] : lowest[k];
        highest[k] = point[k] > highest[k] ? point[k] : highest[k];
      }
      // A sum over rows, so that it does not depend on how ranks divide them.
      const std::uint64_t hash = XXH3_64bits(point, batch.dimension * sizeof(double));
      fingerprint += mix_key(hash ^ std::bit_cast<std::uint64_t>(weight), batch.first_row + i);
    }
    survey_.rows += batch.size;
    survey_.total_weight += batch.weight_vector().sum();
    survey_.largest_weight = std::max(survey_.largest_weight, batch.weight_vector().maxCoeff());
    survey_.fingerprint += fingerprint;
  }

  /// A non-finite coordinate or weight poisons the sums, which is far cheaper to see than to look for.
  bool all_finite() const { return survey_.mean.allFinite() && std::isfinite(survey_.total_weight); }

  /// Takes in the other ranks' rows. Returns the weight of all rows up to each rank's first, then the total.
  std::vector<double> merge(Communicator& ranks) {
    if (ranks.size() == 1) return {0, survey_.total_weight};
    const Index d = survey_.mean.size();
    enum Column { kRows, kWeight, kLargest, kHashHigh, kHashLow, kVectors };
    Matrix all(ranks.size(), kVectors + 3 * d);
    all.row(ranks.rank()) << static_cast<double>(survey_.rows), survey_.total_weight, survey_.largest_weight,
        static_cast<double>(survey_.fingerprint >> 32U), static_cast<std::uint32_t>(survey_.fingerprint),
        survey_.mean.transpose(), survey_.lowest.transpose(), survey_.highest.transpose();
    ranks.complete(all.data(), all.rows(), all.cols());

    std::vector<double> cumulated{0};
    for (const double weight : all.col(kWeight)) cumulated.push_back(cumulated.back() + weight);
    const auto whole = [&](Column column) { return static_cast<std::uint64_t>(all.col(column).sum()); };
    survey_ = {.rows = static_cast<Index>(whole(kRows)),
               .total_weight = cumulated.back(),
               .largest_weight = all.col(kLargest).maxCoeff(),
               .mean = all.middleCols(kVectors, d).colwise().sum(),
               .lowest = all.middleCols(kVectors + d, d).colwise().minCoeff(),
               .highest = all.rightCols(d).colwise().maxCoeff(),
               .fingerprint = (whole(kHashHigh) << 32U) + whole(kHashLow)};
    return cumulated;
  }

  Survey finish() {
    survey_.mean /= survey_.total_weight;
    return std::move(survey_);
  }

 private:
  Survey survey_;
};

/// A source of which one rank's share is in memory.
class PartlyCopied final : public Source {
 public:
  PartlyCopied(SourcePtr whole, SourcePtr copy, RowRange copied)
      : whole_(std::move(whole)), copy_(std::move(copy)), copied_(copied) {}

  const SourceInfo& info() const override { return whole_->info(); }
  void read(RowRange rows, double* points) const override {
    holds(rows) ? copy_->read({rows.first - copied_.first, rows.count}, points) : whole_->read(rows, points);
  }
  void read_weights(RowRange rows, double* weights) const override {
    holds(rows) ? copy_->read_weights({rows.first - copied_.first, rows.count}, weights)
                : whole_->read_weights(rows, weights);
  }

 private:
  bool holds(RowRange rows) const {
    return rows.first >= copied_.first && rows.first + rows.count <= copied_.first + copied_.count;
  }

  SourcePtr whole_;
  SourcePtr copy_;
  RowRange copied_;
};

/// A copy of some of a source's rows, in float32 where that loses nothing.
class RowCopy {
 public:
  static Index bytes(const SourceInfo& info, Index rows) {
    return rows * (info.dimension * (info.fits_float32 ? 4 : 8) + (info.weighted ? 8 : 0));
  }

  RowCopy(SourcePtr source, RowRange rows)
      : source_(std::move(source)),
        info_(source_->info()),
        rows_(rows),
        weights_(info_.weighted ? rows.count : 0) {
    if (info_.fits_float32) {
      floats_->reserve(rows.count * info_.dimension);
    } else {
      doubles_->reserve(rows.count * info_.dimension);
    }
  }

  void add(const Batch& batch) {
    const Index values = batch.size * batch.dimension;
    const Index place = batch.first_row - rows_.first;
    if (info_.fits_float32) {
      std::copy_n(batch.points, values, floats_->data() + place * batch.dimension);
    } else {
      std::copy_n(batch.points, values, doubles_->data() + place * batch.dimension);
    }
    if (info_.weighted) weights_.segment(place, batch.size) = batch.weight_vector();
  }

  SourcePtr finish(bool shared) {
    const auto view = [&](const auto& values) {
      return view_source(values->data(), rows_.count, info_.dimension, std::move(weights_), info_.name,
                         values);
    };
    const SourcePtr copy = info_.fits_float32 ? view(floats_) : view(doubles_);
    return shared ? std::make_shared<PartlyCopied>(source_, copy, rows_) : copy;
  }

 private:
  SourcePtr source_;
  const SourceInfo& info_;
  RowRange rows_;
  std::shared_ptr<Buffer<float>> floats_ = std::make_shared<Buffer<float>>();
  std::shared_ptr<Buffer<double>> doubles_ = std::make_shared<Buffer<double>>();
  Vector weights_;
};

void require_same_shape(const SourceInfo& info, Communicator& ranks) {
  for (const Index length : {info.rows.value_or(-1), info.dimension}) {
    if (ranks.greatest(static_cast<double>(length)) == ranks.least(static_cast<double>(length))) continue;
    throw InputError(
        fmt::format("{} has another shape on some ranks; all must see the same file", info.name));
  }
}

[[noreturn]] void refuse_overflow(const SourceInfo& info, std::string_view role) {
  throw InputError(
      fmt::format("{}: the {} coordinates or weights are too large to add up in float64", info.name, role));
}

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
  refuse_overflow(source.info(), role);
}

}  // namespace

Communicator& CheckedSource::ranks() const {
  return shared_by != nullptr ? *shared_by : Communicator::alone();
}

RowRange CheckedSource::own_rows() const { return ranks().share(survey.rows); }

void check_batch(const Batch& batch, const Source& source, const Cost& cost, std::string_view role) {
  const Index piece_rows = default_batch_rows(batch.dimension);
  std::atomic<bool> faulty = false;
  parallel_for(divide_up(batch.size, piece_rows), [&](Index piece) {
    const Batch part =
        batch.slice({piece * piece_rows, std::min(piece_rows, batch.size - piece * piece_rows)});
    if (!std::isfinite(part.point_matrix().sum() + part.weight_vector().sum()) || has_objection(part, cost))
      faulty = true;
  });
  if (faulty) {
    report_first_fault(batch, source, cost, role);
  }
}

CheckedSource check_source(SourcePtr source, const Cost& cost, std::string_view role, const Runtime& runtime,
                           MemoryBudget* budget, Communicator* ranks) {
  const SourceInfo& info = source->info();
  CheckedSource checked{.source = std::move(source), .shared_by = ranks};
  require_same_shape(info, checked.ranks());
  if (info.rows == 0 || (info.dimension == 0 && cost.kind() != Cost::Kind::matrix)) {
    throw InputError(fmt::format("{}: the {} is empty: it has no {}", info.name, role,
                                 info.rows == 0 ? "rows" : "columns"));
  }
  // All ranks survey the same rows of an endless source.
  Communicator& readers = info.rows ? checked.ranks() : Communicator::alone();
  const RowRange own = readers.share(info.rows.value_or(kEndlessSurveyRows));
  std::optional<RowCopy> copy;
  if (budget != nullptr && info.rows && !info.in_memory &&
      budget->try_reserve(RowCopy::bytes(info, divide_up(*info.rows, readers.size())))) {
    copy.emplace(checked.source, own);
  }

  Surveyor surveyor(info.dimension);
  struct Abandoned {};
  try {
    stream_rows(*checked.source, std::span(&own, 1), {}, runtime, [&](const Batch& batch) {
      surveyor.add(batch);
      if (!surveyor.all_finite() || has_objection(batch, cost))
        report_first_fault(batch, *checked.source, cost, role);
      if (copy) copy->add(batch);
      if (readers.alarm_is_raised()) throw Abandoned();
    });
  } catch (const Abandoned&) {
    // Another rank has failed, and merging brings its error.
  }
  const std::vector<double> cumulated = surveyor.merge(readers);
  if (!surveyor.all_finite()) refuse_overflow(info, role);
  if (!(cumulated.back() >= std::numeric_limits<double>::min())) {
    throw InputError(fmt::format("{}: the {} weights sum to zero", info.name, role));
  }
  checked.survey = surveyor.finish();
  checked.weight_before = cumulated[readers.rank()] / cumulated.back();
  checked.weight_through = cumulated[readers.rank() + 1] / cumulated.back();
  if (copy) checked.source = copy->finish(readers.size() > 1);
  return checked;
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
  const RowRange own = checked.ranks().share(rows);
  parallel_for(divide_up(own.count, piece_rows), [&](Index piece) {
    runtime.check_cancelled();
    const RowRange range{own.first + piece * piece_rows,
                         std::min(piece_rows, own.count - piece * piece_rows)};
    source.read(range, measure.points.data() + range.first * dimension);
    source.read_weights(range, measure.weights.data() + range.first);
  });
  checked.ranks().complete(measure.points.data(), rows, dimension);
  checked.ranks().complete(measure.weights.data(), rows);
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
