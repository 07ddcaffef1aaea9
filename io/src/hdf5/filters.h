#pragma once

#include <span>
#include <vector>

#include "storage/buffer.h"

namespace stot::reading {

/// One step of a dataset's filter pipeline.
struct Filter {
  int id = 0;
  std::vector<unsigned> parameters;
};

/// The identifiers that The HDF Group has assigned.
enum FilterId : int {
  kDeflate = 1,
  kShuffle = 2,
  kFletcher32 = 3,
  kLzf = 32000,
  kBlosc = 32001,
  kLz4 = 32004,
  kZstd = 32015,
};

/// Null unless the filter is one that undo_filters() knows.
const char* known_filter_name(int id);

/// Decompresses into `out`. The number of bytes made, or -1 if the data is corrupt or needs more room.
std::int64_t decompress(int id, std::span<const std::byte> in, std::span<std::byte> out);

/// Turns a stored chunk into its `size` bytes, without HDF5 and its lock. Bit i of `skipped` says that filter
/// i was not applied. Returns null, or what is wrong with the chunk.
const char* undo_filters(std::span<const Filter> filters, unsigned skipped, std::int64_t size, Buffer& chunk);

/// Room for any stage of a chunk of `size` bytes, so that buffers can be reused.
constexpr std::int64_t stage_bytes(std::int64_t size) { return size + size / 64 + 256; }

}  // namespace stot::reading
