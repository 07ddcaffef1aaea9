#include "stot/core/pipeline.h"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <exception>

#include "buffer.h"
#include "stot/core/error.h"

namespace stot {
namespace {

/// Batches in flight. They bound the pipeline's memory.
Index pipeline_tokens() { return std::clamp(thread_count() + 1, 1, 16); }

/// One batch on its way through the pipeline.
struct Parcel {
  std::vector<RowRange> pieces;
  Index size = 0;
  Buffer<double> points;
  Buffer<double> weights;
  std::vector<Index> rows;
  std::exception_ptr failure;  ///< Thrown in order, so that the first bad row is the one reported.

  void read(const Source& source, const StreamOptions& options) {
    const Index dimension = source.info().dimension;
    if (options.read_points) points.reserve(size * dimension);
    weights.reserve(size);
    rows.clear();
    Index filled = 0;
    try {
      for (const RowRange& piece : pieces) {
        if (options.read_points) source.read(piece, points.data() + filled * dimension);
        source.read_weights(piece, weights.data() + filled);
        filled += piece.count;
        for (Index i = 0; pieces.size() > 1 && i < piece.count; ++i) rows.push_back(piece.first + i);
      }
    } catch (...) {
      failure = std::current_exception();
      return;
    }
    Eigen::Map<Vector>(weights.data(), size) *= options.weight_scale;
  }

  Batch batch(Index dimension) const {
    if (failure) std::rethrow_exception(failure);
    return {.points = points.data(),
            .weights = weights.data(),
            .rows = rows.empty() ? nullptr : rows.data(),
            .first_row = pieces.front().first,
            .size = size,
            .dimension = dimension};
  }
};

/// Cuts ranges into batches.
class RangeCursor {
 public:
  explicit RangeCursor(std::span<const RowRange> ranges) : ranges_(ranges) {}

  bool take(Index batch_rows, Parcel& parcel) {
    parcel.pieces.clear();
    parcel.size = 0;
    while (!ranges_.empty() && parcel.size < batch_rows) {
      const RowRange& range = ranges_.front();
      const Index count = std::min(range.count - taken_, batch_rows - parcel.size);
      if (count > 0) parcel.pieces.push_back({range.first + taken_, count});
      parcel.size += count;
      taken_ += count;
      if (taken_ == range.count) {
        ranges_ = ranges_.subspan(1);
        taken_ = 0;
      }
    }
    return parcel.size > 0;
  }

 private:
  std::span<const RowRange> ranges_;
  Index taken_ = 0;
};

}  // namespace

Index default_batch_rows(Index dimension, Index targets) {
  constexpr Index kMostValues = Index{1} << 18;
  constexpr Index kMostOperations = Index{1} << 35;
  const Index by_size = kMostValues / (dimension + 2);
  const Index by_work = kMostOperations / ((2 * dimension + 24) * std::max<Index>(targets, 1));
  // A sweep needs enough rows to share out, and to use each cached target many times.
  const Index least = targets == 0 ? 1 : std::clamp<Index>(6 * by_size, 1, 1536);
  return std::clamp<Index>(std::min(std::max(by_size, least), std::max<Index>(by_work, 192)), 1, 16384);
}

Index stream_bytes(Index batch_rows, Index dimension) {
  return pipeline_tokens() * batch_rows * (dimension + 2) * Index{sizeof(double)};
}

void stream_rows(const Source& source, std::span<const RowRange> ranges, const StreamOptions& options,
                 const Runtime& runtime, const std::function<void(const Batch&)>& consume) {
  const SourceInfo& info = source.info();
  const Index batch_rows = options.batch_rows > 0 ? options.batch_rows : default_batch_rows(info.dimension);
  RangeCursor cursor(ranges);

  Index total = 0;
  for (const RowRange& range : ranges) total += range.count;
  if (total <= batch_rows || info.sequential) {
    for (Parcel parcel; cursor.take(batch_rows, parcel);) {
      runtime.check_cancelled();
      parcel.read(source, options);
      consume(parcel.batch(info.dimension));
    }
    return;
  }

  // Parcels leave in order, so the one that entered `tokens` turns ago is free again.
  const Index tokens = pipeline_tokens();
  std::vector<Parcel> parcels(tokens);
  Index turn = 0;
  const auto fetch = [&](tbb::flow_control& flow) {
    Parcel* parcel = &parcels[turn++ % tokens];
    if (!cursor.take(batch_rows, *parcel)) flow.stop();
    return parcel;
  };
  const auto decode = [&](Parcel* parcel) {
    parcel->read(source, options);
    return parcel;
  };
  const auto update = [&](Parcel* parcel) {
    runtime.check_cancelled();
    consume(parcel->batch(info.dimension));
  };
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::parallel_pipeline(tokens,
                         tbb::make_filter<void, Parcel*>(tbb::filter_mode::serial_in_order, fetch) &
                             tbb::make_filter<Parcel*, Parcel*>(tbb::filter_mode::parallel, decode) &
                             tbb::make_filter<Parcel*, void>(tbb::filter_mode::serial_in_order, update),
                         context);
}

void stream_rows(const Source& source, const StreamOptions& options, const Runtime& runtime,
                 const std::function<void(const Batch&)>& consume) {
  if (!source.info().rows) {
    throw InputError(fmt::format("{} is endless, and a finite source is needed here", source.info().name));
  }
  const RowRange all{0, *source.info().rows};
  stream_rows(source, std::span(&all, 1), options, runtime, consume);
}

}  // namespace stot
