#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "storage/buffer.h"
#include "storage/store.h"

namespace stot::reading {

/// A regular file, open for reading only, or its unpacked contents.
class InputFile final : public Bytes {
 public:
  explicit InputFile(std::string path);
  InputFile(std::string path, std::shared_ptr<const Bytes> unpacked, Index offset, Index size);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() override;

  const std::string& path() const { return path_; }
  /// For a library that opens the file itself, and so would miss unpacked contents. Those are refused.
  const std::string& path_on_disk() const;
  Index size() const { return size_; }
  void read(Index offset, Index count, void* out) const override;
  /// Up to `count` bytes, fewer at the end of the file.
  std::string text_at(Index offset, Index count) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  std::shared_ptr<const Bytes> unpacked_;
  Index unpacked_offset_ = 0;
  Index size_ = 0;
};

using InputFilePtr = std::shared_ptr<const InputFile>;

/// Room for data that was costly to decode. The first few megabytes are memory; the rest is a nameless file
/// in TMPDIR, or else /var/tmp, which vanishes with the process.
class Scratch final : public Bytes {
 public:
  static constexpr Index kMemoryBytes = 4 << 20;

  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() override;

  /// The offset of `count` new bytes, which follow those of the call before.
  Index reserve(Index count) { return size_.fetch_add(count); }
  Index append(Index count, const void* data);
  void write(Index offset, Index count, const void* data);
  void read(Index offset, Index count, void* out) const override;

  /// True if `count` more bytes would leave half of the disk's free space.
  static bool has_room_for(Index count);

 private:
  std::atomic<Index> size_ = 0;
  std::mutex opening_;
  Buffer memory_;
  int descriptor_ = -1;
};

}  // namespace stot::reading
