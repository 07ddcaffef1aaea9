#pragma once

#include <optional>
#include <span>

#include "storage/session.h"

namespace stot::reading {

/// Where an array's chunks come from. Several threads call at once.
class Chunks {
 public:
  virtual ~Chunks() = default;

  /// Fills each buffer with the whole chunk at its origin, in C order and with any padding.
  virtual void decode(std::span<const Shape> origins, std::span<Buffer> out) const = 0;

  /// The file in which chunks lie as they are, so that parts of them can be read. Null if they are encoded.
  virtual const Bytes* plain_file() const = 0;
  /// Where in that file. Empty for a chunk that was never written.
  virtual std::optional<Index> plain_offset(const Shape& origin) const = 0;
};

struct ChunkLayout {
  std::string name;
  Shape shape;
  Shape chunk;
  Index item_size = 0;
  bool samples_last = false;  ///< Reads advance along the last axis, not the first.
};

StorePtr chunked_store(std::unique_ptr<const Chunks> chunks, ChunkLayout layout, SessionPtr session);

}  // namespace stot::reading
