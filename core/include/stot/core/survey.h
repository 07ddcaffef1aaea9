#pragma once

#include <string_view>

#include "stot/core/cost.h"
#include "stot/core/measure.h"
#include "stot/core/memory.h"
#include "stot/core/runtime.h"
#include "stot/core/source.h"

namespace stot {

class Communicator;

/// What one reading of a source tells. Of an endless source, only the first few thousand rows are read.
struct Survey {
  Index rows = 0;
  double total_weight = 0;
  double largest_weight = 0;
  Vector mean;  ///< Weighted.
  Vector lowest;
  Vector highest;
  std::uint64_t fingerprint = 0;  ///< Of the coordinates and weights, however they are stored.
};

/// A source that passed validation.
struct CheckedSource {
  SourcePtr source;  ///< With a copy of own_rows() in memory if there was room for one.
  Survey survey;     ///< Of all ranks' rows.

  Communicator* shared_by = nullptr;  ///< The ranks among which the rows are divided, if any.
  /// Where own_rows() begin and end in the cumulated weight, as shares of the whole.
  double weight_before = 0;
  double weight_through = 1;

  Communicator& ranks() const;
  /// The rows of a finite source that this rank reads.
  RowRange own_rows() const;
};

/// Throws an InputError that names the source, the row and the cause if a row of the batch has a
/// non-finite coordinate, a bad weight, or is no point for `cost`. `role` is "source" or "target".
void check_batch(const Batch& batch, const Source& source, const Cost& cost, std::string_view role);

/// Reads a source once, and refuses what check_batch() refuses, no rows, and weights that sum to zero.
/// The rows are kept in memory if `budget` is given and has room. With `ranks`, each reads its share.
CheckedSource check_source(SourcePtr source, const Cost& cost, std::string_view role, const Runtime& runtime,
                           MemoryBudget* budget = nullptr, Communicator* ranks = nullptr);

/// All rows of a checked finite source, with weights that sum to one. Ranks exchange their shares.
Measure load_measure(const CheckedSource& checked, const Runtime& runtime);

/// Checks a finite source and loads it.
Measure load_measure(const SourcePtr& source, const Cost& cost, std::string_view role,
                     const Runtime& runtime = {});

/// Throws an InputError unless the sources have the same dimension.
void check_same_dimension(const Source& source, const Source& target);

}  // namespace stot
