#include "stot/core/communicator.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ranks/machine.h"
#include "stot/core/error.h"
#include "stot/core/network.h"

namespace stot {
namespace {

RowRange share_of(Index rows, Index rank, Index ranks) {
  // Rounded up, so that rank 0 has a row if any rank has.
  const auto start = [&](Index r) { return rows / ranks * r + divide_up(rows % ranks * r, ranks); };
  return {start(rank), start(rank + 1) - start(rank)};
}

std::vector<Index> share_sizes(Index rows, Index width, Index ranks) {
  std::vector<Index> sizes(ranks);
  for (Index rank = 0; rank < ranks; ++rank) sizes[rank] = share_of(rows, rank, ranks).count * width;
  return sizes;
}

void require_in_step(const std::vector<Index>& counts) {
  if (std::ranges::count(counts, counts[0]) == std::ssize(counts)) return;
  throw std::runtime_error("the ranks are out of step; all must run the same stot on the same problem");
}

enum FailureKind { kOtherFailure, kBadInputFailure, kInterruptedFailure, kNoMemoryFailure };

/// Its message, then its kind.
std::vector<double> encode_failure(const std::exception_ptr& failure, int rank) {
  const auto encode = [&](const std::exception& error, FailureKind kind) {
    std::string text = error.what();
    if (rank > 0) text += fmt::format(" (rank {}, on {})", rank, machine_name());
    std::vector<double> code(text.begin(), text.end());
    code.push_back(kind);
    return code;
  };
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    return encode(error, kBadInputFailure);
  } catch (const Interrupted& error) {
    return encode(error, kInterruptedFailure);
  } catch (const std::bad_alloc& error) {
    return encode(error, kNoMemoryFailure);
  } catch (const std::exception& error) {
    return encode(error, kOtherFailure);
  } catch (...) {
    return encode(std::runtime_error("an unknown exception"), kOtherFailure);
  }
}

std::exception_ptr decode_failure(const std::vector<double>& code) {
  const std::string text(code.begin(), code.end() - 1);
  switch (static_cast<int>(code.back())) {
    case kBadInputFailure:
      return std::make_exception_ptr(InputError(text));
    case kInterruptedFailure:
      return std::make_exception_ptr(Interrupted());
    case kNoMemoryFailure:
      return std::make_exception_ptr(std::bad_alloc());
    default:
      return std::make_exception_ptr(std::runtime_error(text));
  }
}

}  // namespace

Communicator& Communicator::alone() {
  static Communicator lone(nullptr);
  return lone;
}

Communicator::Communicator(std::unique_ptr<Network> network) : network_(std::move(network)) {
  if (!network_) return;
  rank_ = network_->rank();
  size_ = network_->size();
}

Communicator::~Communicator() = default;

RowRange Communicator::share(Index rows) const { return share_of(rows, rank_, size_); }

// Every collective call starts with this one exchange, so a rank that has failed can answer whichever call
// the others are in. Returns each rank's count.
std::vector<Index> Communicator::meet(Index count, const std::exception_ptr& failure) {
  if (failure_) std::rethrow_exception(failure_);
  enum Column { kCount, kAlarm, kMessage, kColumns };
  std::vector<double> message = failure ? encode_failure(failure, rank_) : std::vector<double>();
  Matrix cards(size_, Index{kColumns});
  cards.row(rank_) << static_cast<double>(count), std::exchange(raised_alarm_, false) ? 1 : 0,
      static_cast<double>(message.size());
  network_->wait_for_all();
  network_->gather(cards.data(), std::vector<Index>(size_, kColumns));
  for (int rank = 0; rank < size_; ++rank) {
    if (rank != rank_ && cards(rank, kAlarm) > 0) network_->take_signal(rank);
  }
  for (int rank = 0; rank < size_; ++rank) {
    if (cards(rank, kMessage) == 0) continue;
    std::vector<Index> lengths(size_);
    lengths[rank] = static_cast<Index>(cards(rank, kMessage));
    if (rank != rank_) message.clear();
    message = collect(message, lengths);
    failure_ = rank == 0 && rank_ == 0 ? failure : decode_failure(message);
    std::rethrow_exception(failure_);
  }
  return {cards.col(kCount).begin(), cards.col(kCount).end()};
}

std::vector<double> Communicator::collect(std::span<const double> own, const std::vector<Index>& counts) {
  std::vector<double> all(std::reduce(counts.begin(), counts.end()));
  std::ranges::copy(own, all.begin() + std::reduce(counts.begin(), counts.begin() + rank_));
  if (!all.empty()) network_->gather(all.data(), counts);
  return all;
}

std::vector<double> Communicator::gather(std::span<const double> own) {
  return size_ == 1 ? std::vector(own.begin(), own.end()) : collect(own, meet(std::ssize(own)));
}

void Communicator::complete(double* values, Index rows, Index width) {
  if (size_ == 1 || rows * width == 0) return;
  require_in_step(meet(rows * width));
  network_->gather(values, share_sizes(rows, width, size_));
}

// Each rank adds up one piece of the vector, so each sends and receives it about twice, whatever their
// number.
void Communicator::sum(std::span<double> values) {
  if (size_ == 1) return;
  const std::vector<Index> sizes = share_sizes(std::ssize(values), 1, size_);
  const RowRange own = share(std::ssize(values));
  Matrix terms(size_, own.count);
  require_in_step(meet(std::ssize(values)));
  network_->deal(values.data(), sizes, terms.data());
  Eigen::Map<Eigen::RowVectorXd> total(values.data() + own.first, own.count);
  total = terms.row(0);
  for (int rank = 1; rank < size_; ++rank) total += terms.row(rank);
  network_->gather(values.data(), sizes);
}

double Communicator::sum(double value) {
  if (size_ == 1) return value;
  const std::vector<double> all = gather({&value, 1});
  return std::accumulate(all.begin(), all.end(), 0.0);
}

double Communicator::greatest(double value) {
  if (size_ == 1) return value;
  const std::vector<double> all = gather({&value, 1});
  return Eigen::Map<const Vector>(all.data(), std::ssize(all)).maxCoeff<Eigen::PropagateNaN>();
}

void Communicator::together(const std::function<void()>& job) {
  if (size_ == 1) return job();
  constexpr Index kEntering = -1;
  constexpr Index kLeaving = -2;
  require_in_step(meet(kEntering));
  try {
    job();
    require_in_step(meet(kLeaving));
  } catch (...) {
    try {
      if (!failure_) raise_alarm();
      meet(0, std::current_exception());
    } catch (...) {
      failure_ = nullptr;
      throw;
    }
  }
}

void Communicator::raise_alarm() {
  if (size_ == 1) return;
  const std::lock_guard lock(alarm_mutex_);
  if (!std::exchange(raised_alarm_, true)) network_->signal_others();
}

bool Communicator::alarm_is_raised() {
  if (size_ == 1) return false;
  const std::lock_guard lock(alarm_mutex_);
  return network_->has_signal();
}

}  // namespace stot
