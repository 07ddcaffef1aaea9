#pragma once

#include "driver/method.h"

namespace stot {

void require_clouds(const Problem& problem);

/// Runs `job` on the threads and the ranks that the options name, with the options that the ranks agree on.
void run_job(const Options& options, const std::function<void(const Options&)>& job);

/// Validates a problem and its options, reads both clouds once, and owns what the Task refers to.
class TaskOwner {
 public:
  TaskOwner(Problem problem, Options options);
  TaskOwner(const TaskOwner&) = delete;
  TaskOwner& operator=(const TaskOwner&) = delete;

  Task& task() { return task_; }

 private:
  Problem problem_;
  Options options_;
  MemoryBudget memory_;
  Meter meter_;
  Task task_;
};

}  // namespace stot
