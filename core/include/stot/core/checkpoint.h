#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stot {

/// All that a solve needs to go on as if it had never stopped.
struct Checkpoint {
  /// What the solve depends on, by name, such as "epsilon" or "source data". A checkpoint is resumed
  /// only if all of it agrees.
  std::map<std::string, std::string> identity;
  std::map<std::string, std::vector<double>> state;
};

class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// For messages.
  virtual std::string name() const = 0;
  /// Empty if nothing was saved yet.
  virtual std::optional<Checkpoint> load() = 0;
  /// Replaces what was saved, atomically.
  virtual void save(const Checkpoint& checkpoint) = 0;
};

}  // namespace stot
