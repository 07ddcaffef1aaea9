#pragma once

#include <map>
#include <set>

#include "storage/chunk_cache.h"
#include "storage/files.h"
#include "stot/core/memory.h"
#include "stot/core/runtime.h"

namespace stot::reading {

/// What the files behind one source share.
class Session {
 public:
  enum class Purpose {
    reading,
    shapes,  ///< Tables are opened but never read, so formats skip their conversions.
  };

  explicit Session(const Runtime& settings, Purpose why = Purpose::reading)
      : runtime(settings),
        memory(settings.memory > 0 ? settings.memory : default_memory_limit()),
        purpose(why),
        cache(memory / 5) {}

  void note_file(const std::string& path) {
    const std::lock_guard lock(mutex_);
    files_.insert(path);
  }

  std::set<std::string> files() const {
    const std::lock_guard lock(mutex_);
    return files_;
  }

  /// Calls `unpack` once for each path, although its columns and shards are opened many times.
  InputFilePtr unpacked(const std::string& path, const std::function<InputFilePtr()>& unpack) {
    const std::lock_guard lock(mutex_);
    InputFilePtr& file = unpacked_[path];
    if (file == nullptr) file = unpack();
    return file;
  }

  const Runtime runtime;  ///< For opening only: a source may outlive the flag that `cancel` points to.
  const Index memory;
  const Purpose purpose;
  ChunkCache cache;
  const std::shared_ptr<Scratch> scratch = std::make_shared<Scratch>();

 private:
  mutable std::mutex mutex_;
  std::set<std::string> files_;
  std::map<std::string, InputFilePtr> unpacked_;
};

using SessionPtr = std::shared_ptr<Session>;

}  // namespace stot::reading
