#include "storage/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

std::string system_cause() { return std::generic_category().message(errno); }

[[noreturn]] void refuse_truncated(std::string_view name, Index end) {
  refuse("{}: the file is truncated: it ends before byte {}", name, end);
}

void read_fully(int descriptor, std::string_view name, Index offset, Index count, std::byte* out) {
  while (count > 0) {
    const ssize_t done = pread(descriptor, out, count, offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) refuse("{}: {}", name, system_cause());
    if (done == 0) refuse_truncated(name, offset + count);
    out += done;
    offset += done;
    count -= done;
  }
}

std::string scratch_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/var/tmp";
}

[[noreturn]] void throw_scratch_failure() {
  throw std::system_error(errno, std::generic_category(),
                          "cannot write a scratch file in " + scratch_folder() + " (TMPDIR moves it)");
}

int open_scratch_file() {
  std::string path = scratch_folder() + "/stot-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw_scratch_failure();
  unlink(path.c_str());
  return descriptor;
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) refuse("{}: {}", path_, system_cause());
  if (S_ISDIR(status.st_mode)) refuse("{}: is a folder; name a file, or its shards by a quoted glob", path_);
  if (!S_ISREG(status.st_mode)) refuse("{}: is a pipe or a device, which cannot be read twice", path_);
  size_ = status.st_size;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) refuse("{}: {}", path_, system_cause());
}

InputFile::InputFile(std::string path, std::shared_ptr<const Bytes> unpacked, Index offset, Index size)
    : path_(std::move(path)), unpacked_(std::move(unpacked)), unpacked_offset_(offset), size_(size) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

const std::string& InputFile::path_on_disk() const {
  if (unpacked_ != nullptr) refuse("{}: what it holds cannot be read gzipped; `gunzip` unpacks it", path_);
  return path_;
}

void InputFile::read(Index offset, Index count, void* out) const {
  if (unpacked_ != nullptr) {
    if (count > size_ - offset) refuse_truncated(path_, offset + count);
    return unpacked_->read(unpacked_offset_ + offset, count, out);
  }
  read_fully(descriptor_, path_, offset, count, static_cast<std::byte*>(out));
}

std::string InputFile::text_at(Index offset, Index count) const {
  std::string text(std::clamp<Index>(size_ - offset, 0, count), '\0');
  read(offset, std::ssize(text), text.data());
  return text;
}

Scratch::~Scratch() {
  if (descriptor_ >= 0) close(descriptor_);
}

Index Scratch::append(Index count, const void* data) {
  const Index offset = reserve(count);
  write(offset, count, data);
  return offset;
}

void Scratch::write(Index offset, Index count, const void* data) {
  const Index in_memory = std::clamp<Index>(kMemoryBytes - offset, 0, count);
  {
    const std::lock_guard lock(opening_);
    if (memory_.size() == 0) memory_.resize(kMemoryBytes);
    if (in_memory < count && descriptor_ < 0) descriptor_ = open_scratch_file();
  }
  if (in_memory > 0) std::memcpy(memory_.data() + offset, data, in_memory);
  for (Index done = in_memory; done < count;) {
    const ssize_t written = pwrite(descriptor_, static_cast<const char*>(data) + done, count - done,
                                   offset + done - kMemoryBytes);
    if (written < 0 && errno != EINTR) throw_scratch_failure();
    done += std::max<ssize_t>(written, 0);
  }
}

void Scratch::read(Index offset, Index count, void* out) const {
  const Index in_memory = std::clamp<Index>(kMemoryBytes - offset, 0, count);
  if (in_memory > 0) std::memcpy(out, memory_.data() + offset, in_memory);
  if (in_memory == count) return;
  read_fully(descriptor_, "the scratch file", offset + in_memory - kMemoryBytes, count - in_memory,
             static_cast<std::byte*>(out) + in_memory);
}

bool Scratch::has_room_for(Index count) {
  struct statvfs disk {};
  return statvfs(scratch_folder().c_str(), &disk) == 0 &&
         static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize) > 2.0 * count;
}

}  // namespace stot::reading
