#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace stot {

std::string_view version();

enum class Device {
  cpu,        ///< The tuned back end.
  reference,  ///< Plain float64 loops: the oracle for the others.
  cuda,
};

/// What a job may use. Results never depend on `threads`.
struct Runtime {
  int threads = 0;          ///< 0: all that the process may run on.
  std::int64_t memory = 0;  ///< Bytes for the whole process. 0: see default_memory_limit().
  Device device = Device::cpu;
  std::uint64_t seed = 0;
  const std::atomic<bool>* cancel = nullptr;  ///< May be raised from a signal handler or another thread.

  /// Throws Interrupted once `cancel` is raised.
  void check_cancelled() const;
};

/// Runs `job` so that all parallel work under it uses `threads` threads. 0 keeps the present number.
void with_threads(int threads, const std::function<void()>& job);

/// The number of threads that parallel work started here can use.
int thread_count();

/// Calls `task(i)` for each i in [0, count), in any order. An exception comes back to the caller.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

}  // namespace stot
