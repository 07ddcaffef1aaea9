#include "stot/core/memory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>

#include "stot/core/error.h"
#include "stot/core/types.h"

namespace stot {
namespace {

constexpr Index kMebibyte = Index{1} << 20;
// Code, libraries, thread stacks and small allocations.
constexpr Index kProcessBytes = 24 * kMebibyte;

/// The number after `key` in a file of "key number" lines, or the file's first number if `key` is empty.
std::optional<Index> read_kernel_number(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// The least room under the limits of this process's control group and of those above it.
Index container_room() {
  Index room = std::numeric_limits<Index>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      const std::filesystem::path folder = root / group;
      if (const auto limit =
              read_kernel_number(folder / (unified ? "memory.max" : "memory.limit_in_bytes"))) {
        // Cached files count as used too, but the kernel gives them up.
        const auto used = read_kernel_number(folder / "memory.stat", unified ? "anon" : "total_rss");
        room = std::min(room, *limit - used.value_or(0));
      }
      if (group.empty()) break;
    }
  }
  return room;
}

}  // namespace

std::int64_t default_memory_limit() {
  // Read once: a job's parts must agree on it, and small solves cannot afford the system calls.
  static const Index limit = [] {
    const Index physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const Index available =
        1024 * read_kernel_number("/proc/meminfo", "MemAvailable:").value_or(physical / 1024);
    return std::min(available, container_room()) / 4 * 3;
  }();
  return limit;
}

std::string format_bytes(std::int64_t bytes) {
  constexpr Index kGibibyte = 1024 * kMebibyte;
  return bytes >= 10 * kGibibyte ? fmt::format("{}G", divide_up(bytes, kGibibyte))
                                 : fmt::format("{}M", divide_up(bytes, kMebibyte));
}

MemoryBudget::MemoryBudget(std::int64_t limit)
    : limit_(limit != 0 ? limit : default_memory_limit()), used_(kProcessBytes) {}

void MemoryBudget::require(std::int64_t bytes, std::string_view purpose) {
  if (try_reserve(bytes)) return;
  throw InputError(fmt::format("the memory limit of {} is too small for {}: at least {} is needed",
                               format_bytes(limit_), purpose, format_bytes(used_ + bytes)));
}

bool MemoryBudget::try_reserve(std::int64_t bytes) {
  if (bytes > left()) return false;
  used_ += bytes;
  return true;
}

}  // namespace stot
