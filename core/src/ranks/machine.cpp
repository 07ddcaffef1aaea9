// Ranks that share a machine.

#include "ranks/machine.h"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>

#include "stot/core/communicator.h"
#include "stot/core/memory.h"

namespace stot {
namespace {

/// Which processors this process may use, as bytes.
std::string processor_set() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  return {reinterpret_cast<const char*>(&set), sizeof set};
}

/// The number of ranks that have the same text, this one included.
Index count_alike(Communicator& ranks, const std::string& text) {
  const auto hash = static_cast<double>(std::hash<std::string>()(text));
  return std::ranges::count(ranks.gather({&hash, 1}), hash);
}

}  // namespace

std::string machine_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

Runtime Communicator::divide_machines(Runtime runtime) {
  if (size_ == 1) return runtime;
  const Index on_machine = count_alike(*this, machine_name());
  const Index on_processors = count_alike(*this, machine_name() + processor_set());
  if (runtime.threads == 0) runtime.threads = std::max(1, thread_count() / static_cast<int>(on_processors));
  if (runtime.memory == 0) runtime.memory = default_memory_limit() / on_machine;
  runtime.threads = static_cast<int>(least(runtime.threads));
  constexpr double kMostBytes = 0x1p62;
  runtime.memory = static_cast<Index>(least(std::min(static_cast<double>(runtime.memory), kMostBytes)));
  return runtime;
}

}  // namespace stot
