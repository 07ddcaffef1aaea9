#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace stot::reading {

/// Keeps the most recently used of many shards open, since each takes file descriptors and memory.
template <typename Shard>
class OpenFew {
 public:
  using Pointer = std::shared_ptr<const Shard>;
  static constexpr size_t kMostOpen = 72;
  /// What HDF5 holds for one open file.
  static constexpr std::int64_t kBytesEach = 600 << 10;

  Pointer get(size_t number, const std::function<Pointer()>& open) {
    std::unique_lock lock(mutex_);
    const auto found =
        std::find_if(open_.begin(), open_.end(), [&](const auto& shard) { return shard.first == number; });
    if (found != open_.end()) {
      std::rotate(found, found + 1, open_.end());
      return open_.back().second;
    }
    // Opening may start parallel work, during which this thread can be given another read.
    lock.unlock();
    Pointer shard = open();
    lock.lock();
    if (open_.size() == kMostOpen) open_.erase(open_.begin());
    open_.emplace_back(number, shard);
    return shard;
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<size_t, Pointer>> open_;
};

}  // namespace stot::reading
