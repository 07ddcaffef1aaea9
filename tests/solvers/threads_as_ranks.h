#pragma once

#include <algorithm>
#include <atomic>
#include <barrier>
#include <numeric>
#include <thread>
#include <vector>

#include "stot/core/communicator.h"
#include "stot/core/network.h"

namespace stot::testing {

/// Ranks that are threads of this process, so that tests need no launcher and run under the sanitizers.
class ThreadNetwork final : public Network {
 public:
  struct Hub {
    explicit Hub(int ranks) : barrier(ranks), offered(ranks), signals(ranks) {}

    std::barrier<> barrier;
    std::vector<const double*> offered;
    std::vector<std::atomic<int>> signals;
  };

  ThreadNetwork(Hub& hub, int rank) : hub_(hub), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(hub_.offered.size()); }
  void wait_for_all() override { hub_.barrier.arrive_and_wait(); }

  void gather(double* all, Counts counts) override {
    read_from_each(all, [&](int other, const double* theirs) {
      const Index first = offset(counts, other);
      if (other != rank_) std::copy_n(theirs + first, counts[other], all + first);
    });
  }

  void deal(const double* pieces, Counts counts, double* received) override {
    read_from_each(pieces, [&](int other, const double* theirs) {
      std::copy_n(theirs + offset(counts, rank_), counts[rank_], received + other * counts[rank_]);
    });
  }

  void signal_others() override {
    for (int other = 0; other < size(); ++other) hub_.signals[other] += other == rank_ ? 0 : 1;
  }
  bool has_signal() override { return hub_.signals[rank_] > 0; }
  void take_signal(int /*rank*/) override { --hub_.signals[rank_]; }

 private:
  static Index offset(Counts counts, int rank) { return std::reduce(counts.begin(), counts.begin() + rank); }

  template <class Read>
  void read_from_each(const double* own, Read read) {
    hub_.offered[rank_] = own;
    wait_for_all();
    for (int other = 0; other < size(); ++other) read(other, hub_.offered[other]);
    wait_for_all();
  }

  Hub& hub_;
  int rank_;
};

/// What `job(communicator)` returns on each rank.
template <class Job>
auto on_ranks(int count, Job job) {
  ThreadNetwork::Hub hub(count);
  std::vector<decltype(job(Communicator::alone()))> outcomes(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      Communicator ranks(std::make_unique<ThreadNetwork>(hub, rank));
      outcomes[rank] = job(ranks);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return outcomes;
}

}  // namespace stot::testing
