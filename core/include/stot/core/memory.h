#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stot {

/// Most of the memory that is available to this process, container limits included.
std::int64_t default_memory_limit();

/// "512M", in the form that --memory takes, rounded up.
std::string format_bytes(std::int64_t bytes);

/// Shares a limit on the whole process among a job's large allocations.
class MemoryBudget {
 public:
  /// A `limit` of 0 means default_memory_limit().
  explicit MemoryBudget(std::int64_t limit);

  std::int64_t limit() const { return limit_; }
  std::int64_t left() const { return limit_ - used_; }

  /// For what the job cannot do without: throws an InputError that says how much memory is needed.
  void require(std::int64_t bytes, std::string_view purpose);
  /// For what only makes the job faster.
  bool try_reserve(std::int64_t bytes);
  void release(std::int64_t bytes) { used_ -= bytes; }

 private:
  std::int64_t limit_;
  std::int64_t used_;
};

}  // namespace stot
