#pragma once

#include "semi_dual/semi_dual.h"

namespace stot {

/// Chooses training rows, so that each batch looks like the whole source however that is sorted. The
/// choice depends on the seed, the source's shape and the position in the feed, and on nothing else.
///
/// Single rows are drawn from all over a source of moderate size. A huge one may be compressed in large
/// chunks, so small batches come from a pool that one scan collects, and large ones are long runs of rows.
class RowFeed {
 public:
  explicit RowFeed(SemiDual& problem);

  /// `count` rows, after `position` were fed. The set is valid until the next call. Its weights are to be
  /// scaled to sum to one.
  RowSet rows(Index position, Index count);

  /// The `block`-th set of independent rows in random order, each with the weight 1.
  Measure independent_rows(Index block, Index count);

 private:
  /// The source of single rows.
  const CheckedSource& pool(Index generation);

  SemiDual& problem_;
  Index pool_rows_ = 0;  ///< 0 if the source is its own pool.
  Index generation_ = -1;
  CheckedSource pool_;
  std::vector<RowRange> ranges_;
};

}  // namespace stot
