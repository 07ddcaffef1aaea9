// The module libstot_mpi.so. An error inside MPI ends the whole job, which is MPI's default.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "stot/core/network.h"

namespace stot {
namespace {

/// Counts and their offsets, as MPI takes them.
struct Layout {
  std::vector<int> counts;
  std::vector<int> offsets;

  explicit Layout(Network::Counts given) : counts(given.begin(), given.end()), offsets(given.size()) {
    if (std::reduce(given.begin(), given.end()) > std::numeric_limits<int>::max())
      throw std::length_error("MPI cannot exchange more than 2^31 numbers at once");
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  }
};

class MpiNetwork final : public Network {
 public:
  MpiNetwork() {
    MPI_Initialized(&borrowed_);
    int level = 0;
    if (borrowed_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED) throw std::runtime_error("stot needs MPI_THREAD_SERIALIZED");
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  ~MpiNetwork() override {
    if (borrowed_ == 0) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  // MPI's own waits spin, which would take cores from a rank that is writing or working alone.
  void wait_for_all() override {
    using std::chrono::steady_clock;
    constexpr steady_clock::duration kSpin = std::chrono::milliseconds(2);
    constexpr steady_clock::duration kLongestNap = std::chrono::milliseconds(1);
    constexpr int kWaitPerNap = 32;
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(ranks_, &barrier);
    const auto start = steady_clock::now();
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      const auto waited = steady_clock::now() - start;
      if (waited > kSpin) std::this_thread::sleep_for(std::min(waited / kWaitPerNap, kLongestNap));
    }
  }

  void gather(double* all, Counts counts) override {
    const Layout layout(counts);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, all, layout.counts.data(), layout.offsets.data(), MPI_DOUBLE,
                   ranks_);
  }

  void deal(const double* pieces, Counts counts, double* received) override {
    const Layout out(counts);
    const Layout in(std::vector<std::int64_t>(size_, counts[rank_]));
    MPI_Alltoallv(pieces, out.counts.data(), out.offsets.data(), MPI_DOUBLE, received, in.counts.data(),
                  in.offsets.data(), MPI_DOUBLE, ranks_);
  }

  void signal_others() override {
    for (int other = 0; other < size_; ++other) {
      if (other == rank_) continue;
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Isend(nullptr, 0, MPI_BYTE, other, kSignalTag, ranks_, &request);
      MPI_Request_free(&request);
    }
  }

  bool has_signal() override {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, kSignalTag, ranks_, &found, MPI_STATUS_IGNORE);
    return found != 0;
  }

  void take_signal(int rank) override {
    MPI_Recv(nullptr, 0, MPI_BYTE, rank, kSignalTag, ranks_, MPI_STATUS_IGNORE);
  }

 private:
  static constexpr int kSignalTag = 1;

  int borrowed_ = 0;  ///< The program started MPI itself, and so will end it.
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace stot

extern "C" stot::Network* stot_connect_mpi() { return new stot::MpiNetwork(); }
