#pragma once

#include <bit>

#include "card.h"

namespace stot::gpu {

/// A sparse matrix on the card, line by line.
struct SparseMatrix {
  Array<Sketch::Entry> entries;
  Array<Count> ends;
  Count count = 0;

  SparseLines lines() const { return {entries.data(), ends.data(), ends.size()}; }
};

/// Room for entries that kernels write in any order.
class EntryHeap {
 public:
  EntryHeap(Count room, Count indices)
      : keys_(2 * room),
        shares_(2 * room),
        room_(room),
        index_bits_(std::bit_width(static_cast<std::uint64_t>(indices))) {}

  LooseEntries loose() const { return {keys_.data(), shares_.data(), room_, index_bits_}; }

  SparseMatrix sorted(Count count, Count lines) const {
    SparseMatrix matrix{Array<Sketch::Entry>(count), Array<Count>(lines), count};
    LooseEntries filled = loose();
    filled.count = count;
    const Array<char> scratch(static_cast<Count>(sorting_bytes(filled, lines)));
    sort_into_lines(filled, scratch.data(), scratch.size(), matrix.lines());
    return matrix;
  }

 private:
  Array<std::uint64_t> keys_;
  Array<float> shares_;
  Count room_;
  int index_bits_;
};

}  // namespace stot::gpu
