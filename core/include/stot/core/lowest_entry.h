#pragma once

#include <cstdint>
#include <span>

#include "stot/core/types.h"

namespace stot {

struct LowestEntry {
  std::int64_t value;
  Index place;  ///< i * columns + j.
};

/// The first lowest of entries[i][j] - rows[i] - columns[j], vectorised. Differences wrap around, and are
/// then read as signed.
LowestEntry lowest_entry(const std::uint64_t* entries, std::span<const std::uint64_t> rows,
                         std::span<const std::uint64_t> columns);

}  // namespace stot
