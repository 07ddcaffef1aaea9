#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace stot::reading {

using Index = std::int64_t;
using Shape = std::vector<Index>;

/// No array has more elements or bytes, which keeps all index arithmetic far from overflow.
constexpr Index kLargestCount = Index{1} << 56;

/// A rectangular part of an array.
struct Box {
  Shape start;
  Shape count;
};

/// Elements in memory. `data` is the one at box.start.
struct Block {
  const std::byte* data = nullptr;
  Box box;
  Shape strides;  ///< In bytes.
};

using BlockSink = std::function<void(const Block&)>;

/// An array of fixed-size elements, however it is kept. Several threads may call at once.
class Store {
 public:
  virtual ~Store() = default;
  /// Hands over blocks that cover `box` exactly once. The sink must not read from a store.
  virtual void visit(const Box& box, const BlockSink& sink) const = 0;
};

using StorePtr = std::shared_ptr<const Store>;

/// Bytes that several threads may read at once.
class Bytes {
 public:
  virtual ~Bytes() = default;
  virtual void read(Index offset, Index count, void* out) const = 0;
};

/// Saturates above kLargestCount.
Index product(const Shape& shape);
/// "700 x 50".
std::string describe_shape(const Shape& shape);
/// The strides of C order.
Shape packed_strides(const Shape& shape, Index item_size);
Box whole(const Shape& shape);
/// Has a count of 0 if the boxes are apart.
Box intersection(const Box& a, const Box& b);
/// The part `box` of the elements `stored`, which lie at `data` in C order.
Block block_within(const std::byte* data, const Box& stored, Index item_size, const Box& box);

/// Visits the part `box` of the elements `stored`, which lie from `offset` on in C order.
void visit_plain(const Bytes& bytes, Index offset, const Box& stored, Index item_size, const Box& box,
                 const BlockSink& sink);

/// An array that lies from `offset` on in C order.
StorePtr plain_store(std::shared_ptr<const Bytes> bytes, Index offset, const Shape& shape, Index item_size);

}  // namespace stot::reading
