#include "storage/chunk_cache.h"

#include <algorithm>

namespace stot::reading {
namespace {

/// Stochastic solvers read runs of rows from 64 places in turn.
constexpr Index kBandsInUse = 72;
/// What a slot costs apart from its chunk.
constexpr Index kSlotBytes = 256;

}  // namespace

Index ChunkCache::add_array(Index chunk_bytes, Index band_bytes, Index total_bytes) {
  const std::lock_guard lock(mutex_);
  const Index wanted = std::min({total_bytes, std::min(band_bytes, limit_) * kBandsInUse, limit_});
  shard_needs_.bytes += wanted + wanted / chunk_bytes * kSlotBytes;
  shard_needs_.bands += std::min(band_bytes, limit_);
  needs_ = {std::max(needs_.bands, shard_needs_.bands), std::max(needs_.bytes, shard_needs_.bytes)};
  largest_chunk_ = std::max(largest_chunk_, chunk_bytes);
  return arrays_++;
}

void ChunkCache::begin_shard() {
  const std::lock_guard lock(mutex_);
  shard_needs_ = {};
}

Index ChunkCache::capacity() const {
  return std::max(largest_chunk_ + kSlotBytes, std::min(needs_.bytes, limit_));
}

Index ChunkCache::decoding_capacity() const { return std::max(largest_chunk_, capacity() / 8); }

Index ChunkCache::resident_bytes() const {
  const std::lock_guard lock(mutex_);
  return arrays_ == 0 ? 0 : capacity() + 2 * decoding_capacity();
}

bool ChunkCache::contains(Key key) const {
  const std::lock_guard lock(mutex_);
  return slots_.contains(key);
}

/// Returns an evicted chunk's memory if nobody reads it any more, which saves the page faults of new memory.
Buffer ChunkCache::make_room() {
  Buffer spare;
  while (!fresh_.empty() || !spent_.empty()) {
    if (held_bytes_ <= capacity() && (spent_.empty() || spent_bytes_ < needs_.bands)) break;
    const auto oldest = slots_.find((spent_.empty() ? fresh_ : spent_).front());
    Slot& slot = oldest->second;
    queue(slot).pop_front();
    held_bytes_ -= slot.bytes;
    if (slot.spent) spent_bytes_ -= slot.bytes;
    if (slot.chunk.use_count() == 1) spare = std::move(*slot.chunk);
    slots_.erase(oldest);
  }
  return spare;
}

ChunkCache::ChunkPtr ChunkCache::get(Key key, Index bytes, bool wait, const Decoder& decode) {
  std::unique_lock lock(mutex_);
  for (;; decoded_.wait(lock)) {
    const auto found = slots_.find(key);
    if (found == slots_.end() && decoding_bytes_ + bytes <= decoding_capacity()) break;
    if (found != slots_.end() && found->second.chunk != nullptr) {
      std::list<Key>& order = queue(found->second);
      order.splice(order.end(), order, found->second.place);
      return found->second.chunk;
    }
    if (!wait) return nullptr;
  }

  Slot& slot = slots_[key];
  slot.bytes = bytes + kSlotBytes;
  held_bytes_ += slot.bytes;
  decoding_bytes_ += bytes;
  const auto finish = [&] {
    lock.lock();
    decoding_bytes_ -= bytes;
    decoded_.notify_all();
  };
  auto chunk = std::make_shared<Buffer>(make_room());
  lock.unlock();
  try {
    decode(*chunk);
  } catch (...) {
    finish();
    held_bytes_ -= slot.bytes;
    slots_.erase(key);
    throw;
  }
  finish();
  slot.chunk = chunk;
  slot.place = fresh_.insert(fresh_.end(), key);
  return chunk;
}

bool ChunkCache::consume(Key key, Index bytes, Index useful_bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = slots_.find(key);
  if (found == slots_.end() || found->second.chunk == nullptr || found->second.spent) return false;
  Slot& slot = found->second;
  slot.consumed += bytes;
  if (slot.consumed < useful_bytes) return false;
  spent_.splice(spent_.end(), fresh_, slot.place);
  spent_bytes_ += slot.bytes;
  slot.spent = true;
  return true;
}

}  // namespace stot::reading
