#include "stot/io/checkpoint_file.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <bit>
#include <fstream>

#include "stot/core/error.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kCheckpointMagic = "stot checkpoint\n";
constexpr std::uint64_t kCheckpointVersion = 1;

class CheckpointWriter {
 public:
  explicit CheckpointWriter(const std::filesystem::path& path) : file_(path) {}

  void bytes(const void* data, size_t size) {
    if (size == 0) return;
    checksum_ = libdeflate_crc32(checksum_, data, size);
    file_.write({static_cast<const char*>(data), size});
  }
  void number(std::uint64_t value) { bytes(&value, sizeof value); }

  template <class Sequence>
  void table(const std::map<std::string, Sequence>& entries) {
    number(entries.size());
    for (const auto& [name, values] : entries) {
      sequence(name);
      sequence(values);
    }
  }

  void finish() {
    number(checksum_);
    file_.commit();
  }

 private:
  template <class Sequence>
  void sequence(const Sequence& values) {
    number(values.size());
    bytes(values.data(), values.size() * sizeof(values[0]));
  }

  OutputFile file_;
  std::uint32_t checksum_ = 0;
};

class CheckpointReader {
 public:
  CheckpointReader(const std::filesystem::path& path, std::uint64_t size)
      : name_(path.string()), file_(path, std::ios::binary), left_(size) {
    if (!file_) refuse("the checkpoint cannot be opened");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(
        fmt::format("{}: {}. It is left as it is; move it away or name another file", name_, cause));
  }

  void expect_magic() {
    std::string magic(std::min<size_t>(left_, kCheckpointMagic.size()), ' ');
    bytes(magic.data(), magic.size());
    if (magic != kCheckpointMagic) refuse("this is not a stot checkpoint");
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    bytes(&value, sizeof value);
    return value;
  }

  template <class Sequence>
  void table(std::map<std::string, Sequence>& entries) {
    for (std::uint64_t count = number(); count > 0; --count) {
      std::string name;
      sequence(name);
      sequence(entries[name]);
    }
  }

  void finish() {
    const std::uint32_t computed = checksum_;
    if (number() != computed || left_ != 0) refuse("the checkpoint is damaged (its checksum fails)");
  }

 private:
  static constexpr std::string_view kCutShort = "the checkpoint is damaged (it is cut short)";

  void bytes(void* data, size_t size) {
    if (size == 0) return;
    if (size > left_ || !file_.read(static_cast<char*>(data), std::streamsize(size))) refuse(kCutShort);
    checksum_ = libdeflate_crc32(checksum_, data, size);
    left_ -= size;
  }

  template <class Sequence>
  void sequence(Sequence& values) {
    const std::uint64_t size = number();
    if (size > left_ / sizeof(values[0])) refuse(kCutShort);
    values.resize(size);
    bytes(values.data(), size * sizeof(values[0]));
  }

  std::string name_;
  std::ifstream file_;
  std::uint64_t left_;
  std::uint32_t checksum_ = 0;
};

}  // namespace

std::optional<Checkpoint> CheckpointFile::load() {
  // Job scripts often make the name with mktemp, which leaves an empty file.
  if (!std::filesystem::exists(path_) || std::filesystem::file_size(path_) == 0) return std::nullopt;
  CheckpointReader reader(path_, std::filesystem::file_size(path_));
  reader.expect_magic();
  if (const std::uint64_t version = reader.number(); version != kCheckpointVersion) {
    reader.refuse(fmt::format("the checkpoint has format {}, and this stot reads format {}", version,
                              kCheckpointVersion));
  }
  Checkpoint checkpoint;
  reader.table(checkpoint.identity);
  reader.table(checkpoint.state);
  reader.finish();
  return checkpoint;
}

void CheckpointFile::save(const Checkpoint& checkpoint) {
  CheckpointWriter writer(path_);
  writer.bytes(kCheckpointMagic.data(), kCheckpointMagic.size());
  writer.number(kCheckpointVersion);
  writer.table(checkpoint.identity);
  writer.table(checkpoint.state);
  writer.finish();
}

}  // namespace stot
