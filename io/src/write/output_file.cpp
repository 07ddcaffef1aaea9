#include "stot/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "stot/core/error.h"

namespace stot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_output(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("{}: cannot be written: {}", path.string(), cause));
}

[[noreturn]] void fail_output(const fs::path& path) {
  throw std::system_error(errno, std::generic_category(), path.string() + ": cannot be written");
}

/// Renaming onto a symbolic link would replace the link, not the file that it names.
fs::path destination_of(const fs::path& path) {
  std::error_code error;
  fs::path destination = fs::weakly_canonical(fs::absolute(path), error);
  if (error) refuse_output(path, error.message());
  return destination;
}

/// A lock that ends with its process tells a file in progress from what a killed writer left.
bool lock_temporary(int descriptor) {
  struct flock whole_file {};
  whole_file.l_type = F_WRLCK;
  return fcntl(descriptor, F_OFD_SETLK, &whole_file) == 0;
}

bool still_named(int descriptor, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

void remove_if_abandoned(const fs::path& temporary) {
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  if (lock_temporary(descriptor) && still_named(descriptor, temporary)) unlink(temporary.c_str());
  close(descriptor);
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

void check_output(const fs::path& path, std::span<const fs::path> inputs) {
  if (path.empty()) throw InputError("the name of an output file is empty");
  const fs::path destination = destination_of(path);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(destination, ignored)) refuse_output(path, "it is a folder");
  if (fs::exists(destination, ignored)) {
    for (const fs::path& input : inputs) {
      if (fs::equivalent(destination, input, ignored)) {
        refuse_output(path, fmt::format("it is also the input {}; choose another name", input.string()));
      }
    }
    if (!fs::is_regular_file(destination, ignored)) refuse_output(path, "it is not a regular file");
    if (access(destination.c_str(), W_OK) != 0) refuse_output(path, std::generic_category().message(errno));
  }
  const fs::path folder = destination.parent_path();
  if (!fs::is_directory(folder, ignored)) {
    refuse_output(path, fmt::format("the folder {} does not exist", folder.string()));
  }
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    const std::string cause = std::generic_category().message(errno);
    refuse_output(path, fmt::format("the folder {} is not writable ({})", folder.string(), cause));
  }
}

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  check_output(path);
  destination_ = destination_of(path);
  constexpr size_t kLongestStem = 200;  // A name holds 255 bytes.
  const std::string stem = destination_.filename().string().substr(0, kLongestStem);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = destination_.parent_path() / fmt::format(".{}.{}.partial", stem, attempt);
    remove_if_abandoned(temporary_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) {
      if (errno == EEXIST) continue;
      if (errno == ENOSPC || errno == EDQUOT) fail_output(path);
      refuse_output(path, std::generic_category().message(errno));
    }
    // Until it is locked, another writer may take the new file for an abandoned one.
    const bool taken = !lock_temporary(descriptor_) && errno == EAGAIN;
    if (taken || !still_named(descriptor_, temporary_)) close(std::exchange(descriptor_, -1));
  }
  struct stat earlier {};
  if (stat(destination_.c_str(), &earlier) == 0) fchmod(descriptor_, (earlier.st_mode & 0777U) | S_IWUSR);
}

OutputFile::~OutputFile() {
  if (descriptor_ < 0) return;
  unlink(temporary_.c_str());
  close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_output(path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), destination_.c_str()) != 0) fail_output(path_);
  close(std::exchange(descriptor_, -1));
  sync_folder(destination_.parent_path());
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace stot
