#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "storage/buffer.h"
#include "storage/store.h"

namespace stot::reading {

/// Decoded chunks of all the arrays of one source.
///
/// A chunk whose elements have all been handed out is "spent", and only a few such are kept. A pass in order
/// therefore holds little, and the capacity goes to chunks that scattered reads have only begun.
class ChunkCache {
 public:
  using Key = std::pair<Index, Index>;  ///< The array and the chunk.
  using ChunkPtr = std::shared_ptr<const Buffer>;
  /// Must not wait for other threads' work, since they may be waiting for it.
  using Decoder = std::function<void(Buffer&)>;

  explicit ChunkCache(Index limit) : limit_(limit) {}

  /// Announces an array and returns its half of the keys. A band is the chunks that one row touches.
  Index add_array(Index chunk_bytes, Index band_bytes, Index total_bytes);
  /// Arrays announced from now on are read after the earlier ones, not beside them.
  void begin_shard();
  Index limit() const { return limit_; }
  /// The most that chunks and their decoding hold.
  Index resident_bytes() const;

  bool contains(Key key) const;
  /// The chunk, decoded now unless it is cached. If another thread is decoding it: null, or with `wait`
  /// that thread's result.
  ChunkPtr get(Key key, Index bytes, bool wait, const Decoder& decode);
  /// Notes that `bytes` of a chunk's `useful_bytes` were handed out. True if that made it spent.
  bool consume(Key key, Index bytes, Index useful_bytes);

 private:
  struct Slot {
    std::shared_ptr<Buffer> chunk;  ///< Null while it is decoded.
    Index bytes = 0;
    Index consumed = 0;
    bool spent = false;
    std::list<Key>::iterator place;
  };

  struct Needs {
    Index bands = 0;
    Index bytes = 0;
  };

  Index capacity() const;
  Index decoding_capacity() const;
  Buffer make_room();
  std::list<Key>& queue(const Slot& slot) { return slot.spent ? spent_ : fresh_; }

  const Index limit_;
  mutable std::mutex mutex_;
  std::condition_variable decoded_;
  std::map<Key, Slot> slots_;
  std::list<Key> fresh_, spent_;  ///< Least recently used first.
  Needs shard_needs_, needs_;
  Index arrays_ = 0;
  Index largest_chunk_ = 0;
  Index held_bytes_ = 0;
  Index spent_bytes_ = 0;
  Index decoding_bytes_ = 0;
};

}  // namespace stot::reading
