#pragma once

#include <span>
#include <vector>

#include "stot/core/survey.h"

namespace stot {

enum class Draws { stratified, independent };

/// Draws `count` rows of a finite source with chances proportional to their weights, so that the rows
/// drawn count equally. They come in file order, one per range. A rank gets those among its own rows,
/// or else one empty range.
std::vector<RowRange> draw_rows(const CheckedSource& source, Index count, Draws draws, std::uint64_t key,
                                const Runtime& runtime);

/// One of `blocks` blocks that make up the rows. Each is dealt stripes, so that it looks like the whole
/// source even if that is sorted.
std::vector<RowRange> deal_rows(Index rows, Index blocks, Index block, std::uint64_t key);

/// Some rows in memory that stand for a source.
struct RowSample {
  Measure measure;
  std::vector<Index> rows;  ///< Their numbers in the source.

  Batch batch() const {
    Batch all = measure.batch();
    all.rows = rows.data();
    return all;
  }
};

/// A stratified sample of `count` rows, or all rows with their weights if there are no more than that.
RowSample sample_rows(const CheckedSource& source, Index count, std::uint64_t key, const Runtime& runtime);
/// This rank's part of that sample.
RowSample sample_own_rows(const CheckedSource& source, Index count, std::uint64_t key,
                          const Runtime& runtime);
/// All ranks' parts.
RowSample gather_sample(RowSample own, Communicator& ranks);

/// This rank's part of the ranges.
std::vector<RowRange> own_ranges(const CheckedSource& source, std::span<const RowRange> ranges);

}  // namespace stot
