#pragma once

#include <cstdint>
#include <span>

namespace stot {

/// How a Communicator's ranks reach each other. Calls come one at a time, from any thread.
class Network {
 public:
  using Counts = std::span<const std::int64_t>;

  virtual ~Network() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Returns once all ranks have called it. A long wait leaves the processor to others.
  virtual void wait_for_all() = 0;
  /// `all` has counts[r] values for each rank r. This rank's are in place, and the others' arrive.
  virtual void gather(double* all, Counts counts) = 0;
  /// Rank r is sent the r-th piece of `pieces`, of counts[r] values. `received` gets each rank's piece for
  /// this one, in the ranks' order.
  virtual void deal(const double* pieces, Counts counts, double* received) = 0;

  /// Sends an empty message to every other rank, and does not wait.
  virtual void signal_others() = 0;
  virtual bool has_signal() = 0;
  /// Waits for one signal from `rank`, and discards it.
  virtual void take_signal(int rank) = 0;
};

}  // namespace stot
