#include "formats/single_array.h"

// IDX, the format of MNIST and its kin: two zero bytes, a type, a rank, 32-bit extents and the values, all
// with the high byte first.

namespace stot::reading {
namespace {

std::optional<NumberType> idx_type(char code) {
  if (code == 0x08) return number_type(NumberKind::unsigned_integer, 1, true);
  if (code == 0x09) return number_type(NumberKind::signed_integer, 1, true);
  if (code == 0x0B || code == 0x0C)
    return number_type(NumberKind::signed_integer, code == 0x0B ? 2 : 4, true);
  if (code == 0x0D || code == 0x0E) return number_type(NumberKind::floating, code == 0x0D ? 4 : 8, true);
  return {};
}

class IdxContainer final : public SingleArray {
 public:
  IdxContainer(InputFilePtr file, NumberType type, Shape shape)
      : SingleArray(file->path()), file_(std::move(file)), type_(std::move(type)), shape_(std::move(shape)) {
    if (file_->size() - header_bytes() != product({product(shape_), type_.size})) {
      refuse("{}: is truncated or corrupt: it does not hold the {} values of its header", path_,
             describe_shape(shape_));
    }
  }

  std::string format() const override { return "IDX array"; }

 private:
  Index header_bytes() const { return 4 + 4 * std::ssize(shape_); }
  std::string element_type() const override { return type_.name; }

  TablePtr table(Orientation orientation) const override {
    return array_table(plain_store(file_, header_bytes(), shape_, type_.size), shape_, {{type_}}, orientation,
                       path_);
  }

  InputFilePtr file_;
  NumberType type_;
  Shape shape_;
};

std::unique_ptr<Container> open_idx(const InputFilePtr& file, const SessionPtr& /*session*/) {
  const std::string head = file->text_at(0, 4);
  if (head.size() < 4 || head[0] != 0 || head[1] != 0 || head[3] == 0) return nullptr;
  std::optional<NumberType> type = idx_type(head[2]);
  Shape shape(static_cast<unsigned char>(head[3]));
  const std::string extents = file->text_at(4, 4 * std::ssize(shape));
  if (!type || extents.size() < 4 * shape.size()) return nullptr;
  for (size_t i = 0; i < extents.size(); ++i)
    shape[i / 4] = shape[i / 4] * 256 + static_cast<unsigned char>(extents[i]);
  return std::make_unique<IdxContainer>(file, std::move(*type), std::move(shape));
}

}  // namespace

Format idx_format() { return {Format::Evidence::signature, open_idx}; }

}  // namespace stot::reading
