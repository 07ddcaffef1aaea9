#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stot/core/types.h"

namespace stot {

struct SourceInfo {
  std::string name;           ///< For messages, such as "cells.h5:X".
  std::optional<Index> rows;  ///< Empty for an endless source.
  Index dimension = 0;
  bool weighted = false;
  bool fits_float32 = false;  ///< Every coordinate is exactly a float32, so copies may be half the size.
  bool in_memory = false;     ///< Any row is as cheap to read as the next, so a copy would gain nothing.
  bool sequential = false;    ///< Each read makes new rows, so reads must come one at a time and in order.
  Index resident_bytes = 0;   ///< The most memory that the source itself holds, caches included.
};

/// Weighted rows, wherever they live. Weights need not sum to one, and nothing is validated here.
class Source {
 public:
  virtual ~Source() = default;

  virtual const SourceInfo& info() const = 0;

  /// Writes rows.count x dimension coordinates, row by row. Several threads may call at once.
  virtual void read(RowRange rows, double* points) const = 0;

  /// Writes rows.count weights. A weighted source overrides it.
  virtual void read_weights(RowRange rows, double* weights) const;

  /// Where a row is, for messages: "row 13 (counting from 0)" unless the source knows better.
  virtual std::string describe_row(Index row) const;
};

using SourcePtr = std::shared_ptr<const Source>;

/// A source that owns its points. No weights means equal ones.
SourcePtr make_source(Matrix points, Vector weights = {}, std::string name = "points");
SourcePtr make_float_source(FloatMatrix points, Vector weights = {}, std::string name = "points");

/// A source over the caller's row-major array, which must stay as it is while the source lives.
/// `owner`, if given, is kept alive that long.
SourcePtr view_source(const double* points, Index rows, Index dimension, Vector weights = {},
                      std::string name = "points", std::shared_ptr<const void> owner = nullptr);
SourcePtr view_source(const float* points, Index rows, Index dimension, Vector weights = {},
                      std::string name = "points", std::shared_ptr<const void> owner = nullptr);

}  // namespace stot
