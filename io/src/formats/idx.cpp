#include <zlib.h>

#include <array>

#include "formats/single_array.h"

// IDX, the format of MNIST and its kin: two zero bytes, a type, a rank, 32-bit extents and the values, all
// with the high byte first. Such files are usually handed out gzipped.

namespace stot::reading {
namespace {

using GzipStream = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

/// Reads a plain file as it is.
GzipStream open_gzip_stream(const std::string& path) { return {gzopen(path.c_str(), "rbe"), gzclose}; }

std::optional<NumberType> idx_type(unsigned char code) {
  if (code == 0x08) return number_type(NumberKind::unsigned_integer, 1, true);
  if (code == 0x09) return number_type(NumberKind::signed_integer, 1, true);
  if (code == 0x0B || code == 0x0C)
    return number_type(NumberKind::signed_integer, code == 0x0B ? 2 : 4, true);
  if (code == 0x0D || code == 0x0E) return number_type(NumberKind::floating, code == 0x0D ? 4 : 8, true);
  return {};
}

class IdxContainer final : public SingleArray {
 public:
  IdxContainer(InputFilePtr file, SessionPtr session, NumberType type, Shape shape, bool gzipped)
      : SingleArray(file->path()),
        file_(std::move(file)),
        session_(std::move(session)),
        type_(std::move(type)),
        shape_(std::move(shape)),
        header_bytes_(4 + 4 * std::ssize(shape_)),
        value_bytes_(product({product(shape_), type_.size})),
        gzipped_(gzipped) {
    if (!gzipped_ && file_->size() != header_bytes_ + value_bytes_) refuse_length();
  }

  std::string format() const override { return "IDX array"; }

 private:
  std::string element_type() const override { return type_.name; }

  TablePtr table(Orientation orientation) const override {
    const bool unpacked = gzipped_ && session_->purpose == Session::Purpose::reading;
    const StorePtr store = unpacked ? plain_store(session_->scratch, unpack(), shape_, type_.size)
                                    : plain_store(file_, header_bytes_, shape_, type_.size);
    return array_table(store, shape_, {{type_}}, orientation, path_);
  }

  [[noreturn]] void refuse_length() const {
    refuse("{}: is truncated or corrupt: it does not hold the {} values of its header", path_,
           describe_shape(shape_));
  }

  /// Returns where the values start in the scratch file.
  Index unpack() const {
    if (!Scratch::has_room_for(value_bytes_))
      refuse("{}: no room to unpack {} values (TMPDIR moves them)", path_, describe_shape(shape_));
    const GzipStream stream = open_gzip_stream(path_);
    if (gzseek(stream.get(), header_bytes_, SEEK_SET) < 0) refuse_length();
    const Index offset = session_->scratch->reserve(value_bytes_);
    std::vector<char> piece(1 << 20);
    Index done = 0;
    for (int count = 0; (count = gzread(stream.get(), piece.data(), piece.size())) != 0; done += count) {
      session_->runtime.check_cancelled();
      if (count < 0 || done + count > value_bytes_) refuse_length();
      session_->scratch->write(offset + done, count, piece.data());
    }
    int error = Z_OK;
    gzerror(stream.get(), &error);
    if (done != value_bytes_ || error != Z_OK) refuse_length();
    return offset;
  }

  InputFilePtr file_;
  SessionPtr session_;
  NumberType type_;
  Shape shape_;
  Index header_bytes_;
  Index value_bytes_;
  bool gzipped_;
};

std::unique_ptr<Container> open_idx(const InputFilePtr& file, const SessionPtr& session) {
  const std::string head = file->text_at(0, 2);
  const bool gzipped = head == "\x1f\x8b";
  if (!gzipped && head != std::string(2, '\0')) return nullptr;
  const GzipStream stream = open_gzip_stream(file->path());
  std::array<unsigned char, 4> word{};
  const auto next_word = [&] { return gzread(stream.get(), word.data(), word.size()) == std::ssize(word); };
  if (!next_word() || word[0] != 0 || word[1] != 0 || word[3] == 0) return nullptr;
  std::optional<NumberType> type = idx_type(word[2]);
  if (!type) return nullptr;
  Shape shape(word[3]);
  for (Index& extent : shape) {
    if (!next_word()) return nullptr;
    for (const unsigned char byte : word) extent = extent * 256 + byte;
  }
  return std::make_unique<IdxContainer>(file, session, std::move(*type), std::move(shape), gzipped);
}

}  // namespace

Format idx_format() { return {Format::Evidence::signature, open_idx}; }

}  // namespace stot::reading
