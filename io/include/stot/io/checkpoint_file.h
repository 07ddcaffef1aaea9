#pragma once

#include <filesystem>

#include "stot/core/checkpoint.h"

namespace stot {

/// Keeps a checkpoint in one versioned, checksummed file. A file that is damaged, or is no checkpoint, is
/// an InputError.
class CheckpointFile final : public CheckpointStore {
 public:
  explicit CheckpointFile(std::filesystem::path path) : path_(std::move(path)) {}

  std::string name() const override { return path_.string(); }
  std::optional<Checkpoint> load() override;
  void save(const Checkpoint& checkpoint) override;

 private:
  std::filesystem::path path_;
};

}  // namespace stot
