#pragma once

#include <cmath>
#include <string>
#include <type_traits>
#include <vector>

#include "stot/core/checkpoint.h"
#include "stot/core/communicator.h"
#include "stot/core/sketch.h"
#include "stot/core/types.h"

namespace stot {

/// Moves named fields into a checkpoint or out of one, so that a method lists its state only once.
///
/// All ranks list the same fields, and only rank 0's checkpoint counts. Any number of ranks can resume it.
class Archive {
 public:
  enum class Direction { save, load };

  Archive(Checkpoint& checkpoint, Direction direction, Communicator& ranks = Communicator::alone(),
          std::string prefix = {})
      : checkpoint_(checkpoint), direction_(direction), ranks_(ranks), prefix_(std::move(prefix)) {}

  bool loading() const { return direction_ == Direction::load; }
  /// An archive for a part of the state, whose names cannot clash with the others.
  Archive part(const std::string& name) const {
    return {checkpoint_, direction_, ranks_, prefix_ + name + "."};
  }

  /// Integers must be below 2^53 in magnitude.
  template <class T>
    requires std::is_arithmetic_v<T>
  void field(const std::string& name, T& value) {
    std::vector<T> one{value};
    field(name, one);
    value = one.at(0);
  }

  template <class T>
  void field(const std::string& name, std::vector<T>& values) {
    if (loading()) {
      const std::vector<double> stored = find(name);
      values.assign(stored.begin(), stored.end());
    } else {
      checkpoint_.state[prefix_ + name].assign(values.begin(), values.end());
    }
  }

  void field(const std::string& name, Vector& values);
  void field(const std::string& name, Matrix& values);
  /// Each rank has its own part of a sketch.
  void field(const std::string& name, Sketch& sketch);
  /// For one value per row, of which each rank knows only its share.
  void shared_field(const std::string& name, Vector& values);

 private:
  std::vector<double> find(const std::string& name) const;
  /// Saves all ranks' values, or loads them all.
  void joined_field(const std::string& name, std::vector<double>& values);

  Checkpoint& checkpoint_;
  Direction direction_;
  Communicator& ranks_;
  std::string prefix_;
};

}  // namespace stot
