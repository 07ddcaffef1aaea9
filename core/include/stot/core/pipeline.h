#pragma once

#include <functional>
#include <span>
#include <vector>

#include "stot/core/measure.h"
#include "stot/core/runtime.h"
#include "stot/core/source.h"

namespace stot {

struct StreamOptions {
  Index batch_rows = 0;     ///< 0: default_batch_rows().
  double weight_scale = 1;  ///< Weights are multiplied by it. 1 / Survey::total_weight normalises them.
  bool read_points = true;  ///< False leaves Batch::points null.
};

/// Rows per batch that keep a batch small, and a sweep against `targets` points a fraction of a second.
Index default_batch_rows(Index dimension, Index targets = 0);

/// The memory that stream_rows() holds in batches of this shape.
Index stream_bytes(Index batch_rows, Index dimension);

/// Hands the rows of `ranges` to `consume`, in order and one batch at a time, while later batches are
/// fetched and decoded in parallel. Throws Interrupted between batches.
void stream_rows(const Source& source, std::span<const RowRange> ranges, const StreamOptions& options,
                 const Runtime& runtime, const std::function<void(const Batch&)>& consume);

/// The same for all rows of a finite source.
void stream_rows(const Source& source, const StreamOptions& options, const Runtime& runtime,
                 const std::function<void(const Batch&)>& consume);

}  // namespace stot
