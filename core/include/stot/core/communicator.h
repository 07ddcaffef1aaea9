#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "stot/core/runtime.h"
#include "stot/core/types.h"

namespace stot {

class Network;

/// The processes ("ranks") that share a solve.
///
/// Whatever is not const is collective, apart from the alarm: all ranks make the same calls in the same
/// order, and all get the same bits. A lone process's calls do nothing.
class Communicator {
 public:
  static Communicator& alone();
  /// The processes that mpirun or srun started along with this one, or else alone(). Only in the first
  /// case is MPI loaded. It is started and ended here, unless the program has already started it.
  static Communicator& world();

  explicit Communicator(std::unique_ptr<Network> network);
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// This rank's part of `rows` rows. The parts follow each other in the ranks' order.
  RowRange share(Index rows) const;

  /// Adds up in the ranks' order, however they are connected.
  void sum(std::span<double> values);
  void sum(Vector& values) { sum(std::span(values.data(), values.size())); }
  double sum(double value);
  double greatest(double value);
  double least(double value) { return -greatest(-value); }
  /// Each rank's values, which may differ in number, one after the other.
  std::vector<double> gather(std::span<const double> own);
  /// Each rank has written its share() of the rows, of `width` values each, and gets the others'.
  void complete(double* values, Index rows, Index width = 1);

  /// Where `runtime` leaves the threads or the memory open, the ranks on one machine divide them. All then
  /// take the least that any rank has, so that all plan alike.
  Runtime divide_machines(Runtime runtime);

  /// Runs `job` on all ranks. If it throws on some, the others leave it at their next collective call, and
  /// all throw the lowest failing rank's error.
  void together(const std::function<void()>& job);

  /// Asks the ranks that are busy on their own to go on to their next collective call. Any thread may call
  /// these two.
  void raise_alarm();
  bool alarm_is_raised();

 private:
  std::vector<Index> meet(Index count, const std::exception_ptr& failure = nullptr);
  std::vector<double> collect(std::span<const double> own, const std::vector<Index>& counts);

  std::unique_ptr<Network> network_;
  int rank_ = 0;
  int size_ = 1;
  std::exception_ptr failure_;  ///< Known to all ranks, until they leave together().
  std::mutex alarm_mutex_;
  bool raised_alarm_ = false;
};

}  // namespace stot
