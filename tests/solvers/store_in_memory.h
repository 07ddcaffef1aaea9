#pragma once

#include "stot/core/checkpoint.h"

namespace stot::testing {

class StoreInMemory final : public CheckpointStore {
 public:
  std::string name() const override { return "the store"; }
  std::optional<Checkpoint> load() override { return saved_; }
  void save(const Checkpoint& checkpoint) override { saved_ = checkpoint; }

 private:
  std::optional<Checkpoint> saved_;
};

}  // namespace stot::testing
