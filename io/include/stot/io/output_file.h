#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace stot {

/// Throws an InputError if no file can be written at `path`, or if it is one of `inputs` under any name.
void check_output(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs = {});

/// A file that appears under its name complete or not at all. What was there stays until commit().
class OutputFile {
 public:
  /// Calls check_output().
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes what was not committed.
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  /// An empty file beside path(), for libraries that write by name. Close it before commit().
  const std::filesystem::path& temporary_path() const { return temporary_; }

  /// Appends to the temporary file.
  void write(std::string_view bytes);
  /// Syncs the temporary file and renames it.
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Writes a whole file through OutputFile.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace stot
