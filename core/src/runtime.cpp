#include "stot/core/runtime.h"

#include <fmt/format.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <optional>

#include "stot/core/error.h"

namespace stot {

std::string_view version() { return STOT_VERSION; }

void Runtime::check_cancelled() const {
  if (cancel != nullptr && cancel->load(std::memory_order_relaxed)) throw Interrupted();
}

void with_threads(int threads, const std::function<void()>& job) {
  constexpr int kMostThreads = 4096;
  if (threads < 0 || threads > kMostThreads) {
    throw InputError(fmt::format("threads must be from 0 (all) to {}, not {}", kMostThreads, threads));
  }
  if (threads == 0 || threads == thread_count()) return job();
  // An arena alone never gets more workers than there are cores.
  std::optional<tbb::global_control> oversubscribe;
  if (threads > tbb::info::default_concurrency()) {
    oversubscribe.emplace(tbb::global_control::max_allowed_parallelism, threads);
  }
  tbb::task_arena(threads).execute(job);
}

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count == 1) return task(0);
  // Isolated, so that a thread that waits here takes on no outer task, which might need a lock it holds.
  tbb::this_task_arena::isolate([&] {
    // A context of its own: an outer failure must not make this loop return with its work undone.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    const auto run = [&](const tbb::blocked_range<std::int64_t>& range) {
      for (std::int64_t i = range.begin(); i < range.end(); ++i) task(i);
    };
    constexpr std::int64_t kMostTasks = 1024;
    const tbb::blocked_range<std::int64_t> all(0, count, 1 + count / kMostTasks);
    tbb::parallel_for(all, run, tbb::simple_partitioner(), context);
  });
}

}  // namespace stot
