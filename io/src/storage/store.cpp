#include "storage/store.h"

#include <algorithm>

#include "storage/buffer.h"

namespace stot::reading {
namespace {

/// Small enough to be converted while it is still in the processor's cache.
constexpr Index kPlainReadBytes = 128 << 10;
/// Reading past this many unwanted bytes costs about as much as another system call.
constexpr Index kSkippableBytes = 2048;

Index offset_within(const Box& stored, const Shape& strides, const Shape& position) {
  Index offset = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    offset += (position[axis] - stored.start[axis]) * strides[axis];
  }
  return offset;
}

class PlainStore final : public Store {
 public:
  PlainStore(std::shared_ptr<const Bytes> bytes, Index offset, const Shape& shape, Index item_size)
      : bytes_(std::move(bytes)), offset_(offset), stored_(whole(shape)), item_size_(item_size) {}

  void visit(const Box& box, const BlockSink& sink) const override {
    visit_plain(*bytes_, offset_, stored_, item_size_, box, sink);
  }

 private:
  std::shared_ptr<const Bytes> bytes_;
  Index offset_;
  Box stored_;
  Index item_size_;
};

}  // namespace

Index product(const Shape& shape) {
  Index result = 1;
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(result, extent, &result) || result > kLargestCount) result = kLargestCount + 1;
  }
  return result;
}

std::string describe_shape(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text;
}

Shape packed_strides(const Shape& shape, Index item_size) {
  Shape strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = item_size;
    item_size *= shape[axis];
  }
  return strides;
}

Box whole(const Shape& shape) { return {Shape(shape.size(), 0), shape}; }

Box intersection(const Box& a, const Box& b) {
  Box both = a;
  for (size_t axis = 0; axis < a.start.size(); ++axis) {
    const Index end = std::min(a.start[axis] + a.count[axis], b.start[axis] + b.count[axis]);
    both.start[axis] = std::max(a.start[axis], b.start[axis]);
    both.count[axis] = std::max<Index>(end - both.start[axis], 0);
  }
  return both;
}

Block block_within(const std::byte* data, const Box& stored, Index item_size, const Box& box) {
  Block block{data, box, packed_strides(stored.count, item_size)};
  block.data += offset_within(stored, block.strides, box.start);
  return block;
}

void visit_plain(const Bytes& bytes, Index offset, const Box& stored, Index item_size, const Box& box,
                 const BlockSink& sink) {
  Block block{nullptr, box, packed_strides(stored.count, item_size)};

  // One read takes the box whole along the axes after `split`, `step` indices of that axis, and one of
  // others.
  size_t split = box.count.size() - 1;
  Index inner_bytes = item_size;
  for (; split > 0; --split) {
    const Index span = inner_bytes + (box.count[split] - 1) * block.strides[split];
    if (span > kPlainReadBytes || block.strides[split - 1] - span > kSkippableBytes) break;
    inner_bytes = span;
  }
  const Index step = std::max<Index>(1, kPlainReadBytes / block.strides[split]);
  std::fill_n(block.box.count.begin(), split, 1);

  thread_local Buffer buffer;
  Shape& position = block.box.start;
  const auto end = [&](size_t axis) { return box.start[axis] + box.count[axis]; };
  while (position[0] < end(0)) {
    const Index count = block.box.count[split] = std::min(step, end(split) - position[split]);
    block.data = buffer.resize(inner_bytes + (count - 1) * block.strides[split]);
    bytes.read(offset + offset_within(stored, block.strides, position), buffer.size(), buffer.data());
    sink(block);
    position[split] += count;
    for (size_t axis = split; axis > 0 && position[axis] == end(axis); --axis) {
      position[axis] = box.start[axis];
      ++position[axis - 1];
    }
  }
}

StorePtr plain_store(std::shared_ptr<const Bytes> bytes, Index offset, const Shape& shape, Index item_size) {
  return std::make_shared<PlainStore>(std::move(bytes), offset, shape, item_size);
}

}  // namespace stot::reading
