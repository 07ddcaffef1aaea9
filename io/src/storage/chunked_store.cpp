#include "storage/chunked_store.h"

#include <system_error>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

/// A smaller chunk is decoded faster than another thread can be told to.
constexpr Index kSmallChunkBytes = 16 << 10;
constexpr Index kMostTrackedChunks = 1 << 17;
/// A chunk decoded this often without being used up goes to the scratch file, where parts of it can be read.
constexpr int kWastedDecodings = 4;
constexpr Index kChunksPerRound = 128;

class ChunkedStore final : public Store {
 public:
  ChunkedStore(std::unique_ptr<const Chunks> chunks, ChunkLayout layout, SessionPtr session)
      : chunks_(std::move(chunks)),
        layout_(std::move(layout)),
        session_(std::move(session)),
        chunk_bytes_(product({product(layout_.chunk), layout_.item_size})),
        sample_axis_(layout_.samples_last ? layout_.shape.size() - 1 : 0) {
    for (size_t axis = 0; axis < layout_.shape.size(); ++axis) {
      grid_.push_back(
          std::max<Index>(1, (layout_.shape[axis] + layout_.chunk[axis] - 1) / layout_.chunk[axis]));
    }
    grid_strides_ = packed_strides(grid_, 1);
    const Index count = product(grid_);
    total_bytes_ = product({count, chunk_bytes_});
    band_bytes_ = product({count / grid_[sample_axis_], chunk_bytes_});
    const bool tracked = count <= kMostTrackedChunks && (chunk_bytes_ > kSmallChunkBytes || !bands_fit(2));
    if (tracked) states_ = std::vector<State>(count);
    plain_file_ = tracked ? chunks_->plain_file() : nullptr;
    if (plain_file_ != nullptr) return;
    if (3 * chunk_bytes_ > session_->memory) {
      refuse("{}: its chunks of {} need --memory {} or more, but the limit is {}", layout_.name,
             format_bytes(chunk_bytes_), format_bytes(4 * chunk_bytes_), format_bytes(session_->memory));
    }
    array_ = session_->cache.add_array(chunk_bytes_, band_bytes_, total_bytes_);
  }

  void visit(const Box& box, const BlockSink& sink) const override {
    Box touched = box;
    for (size_t axis = 0; axis < grid_.size(); ++axis) {
      touched.start[axis] = box.start[axis] / layout_.chunk[axis];
      touched.count[axis] =
          (box.start[axis] + box.count[axis] - 1) / layout_.chunk[axis] - touched.start[axis] + 1;
    }
    const Index count = product(touched.count);
    std::vector<Index> numbers;
    for (Index first = 0; first < count; first += kChunksPerRound) {
      numbers.clear();
      for (Index i = first; i < std::min(count, first + kChunksPerRound); ++i) {
        numbers.push_back(chunk_number(touched, i));
      }
      if (plain_file_ == nullptr) decode_together(numbers);
      if (plain_file_ == nullptr && chunk_bytes_ <= kSmallChunkBytes) visit_whole_chunks(numbers, box, sink);
      for (const Index number : numbers) visit_chunk(number, box, sink);
    }
  }

 private:
  static constexpr Index kUnknown = -1;
  static constexpr Index kUnwritten = -2;

  struct State {
    std::atomic<Index> plain_offset = kUnknown;  ///< In plain_file_, or else in the scratch file.
    std::atomic<int> decodings = 0;              ///< Since the chunk was last used up.
  };

  bool bands_fit(Index bands) const { return bands * band_bytes_ <= session_->cache.limit(); }
  bool is_spilled(Index number) const { return !states_.empty() && states_[number].plain_offset >= 0; }

  Index chunk_number(const Box& touched, Index position) const {
    Index number = 0;
    for (size_t axis = grid_.size(); axis-- > 0; position /= touched.count[axis]) {
      number += (touched.start[axis] + position % touched.count[axis]) * grid_strides_[axis];
    }
    return number;
  }

  Box chunk_box(Index number) const {
    Box box{layout_.chunk, layout_.chunk};
    for (size_t axis = 0; axis < grid_.size(); ++axis)
      box.start[axis] *= number / grid_strides_[axis] % grid_[axis];
    return box;
  }

  /// Takes the chunks that the box covers out of `numbers`. They need no cache, and are fetched in one go.
  void visit_whole_chunks(std::vector<Index>& numbers, const Box& box, const BlockSink& sink) const {
    std::vector<Shape> origins;
    std::erase_if(numbers, [&](Index number) {
      Box stored = chunk_box(number);
      if (intersection(stored, box).count != stored.count) return false;
      origins.push_back(std::move(stored.start));
      return true;
    });
    thread_local std::vector<Buffer> chunks(kChunksPerRound);
    chunks_->decode(origins, chunks);
    Block block{nullptr, whole(layout_.chunk), packed_strides(layout_.chunk, layout_.item_size)};
    for (size_t i = 0; i < origins.size(); ++i) {
      block.data = chunks[i].data();
      block.box.start = origins[i];
      sink(block);
    }
  }

  void visit_chunk(Index number, const Box& box, const BlockSink& sink) const {
    const Box stored = chunk_box(number);
    const Box part = intersection(stored, box);
    if (plain_file_ != nullptr) return visit_in_place(number, stored, part, sink);
    if (is_spilled(number)) {
      return visit_plain(*session_->scratch, states_[number].plain_offset, stored, layout_.item_size, part,
                         sink);
    }

    ChunkCache::ChunkPtr chunk = fetch(number, false);
    while (chunk == nullptr) chunk = fetch(number, !decode_ahead(number));
    sink(block_within(chunk->data(), stored, layout_.item_size, part));
    const Index useful = product(intersection(stored, whole(layout_.shape)).count);
    if (session_->cache.consume({array_, number}, product(part.count), useful) && !states_.empty()) {
      states_[number].decodings = 0;
    }
  }

  void visit_in_place(Index number, const Box& stored, const Box& part, const BlockSink& sink) const {
    std::atomic<Index>& offset = states_[number].plain_offset;
    if (offset == kUnknown) offset = chunks_->plain_offset(stored.start).value_or(kUnwritten);
    if (offset != kUnwritten) return visit_plain(*plain_file_, offset, stored, layout_.item_size, part, sink);
    Buffer fill;
    chunks_->decode({&stored.start, 1}, {&fill, 1});
    sink(block_within(fill.data(), stored, layout_.item_size, part));
  }

  ChunkCache::ChunkPtr fetch(Index number, bool wait) const {
    return session_->cache.get({array_, number}, chunk_bytes_, wait, [&](Buffer& chunk) {
      const Shape origin = chunk_box(number).start;
      chunks_->decode({&origin, 1}, {&chunk, 1});
      if (states_.empty() || is_spilled(number)) return;
      if (++states_[number].decodings >= kWastedDecodings || !bands_fit(1)) spill(number, chunk);
    });
  }

  bool is_missing(Index number) const {
    return !is_spilled(number) && !session_->cache.contains({array_, number});
  }

  /// Lets idle threads help with chunks that one read needs together.
  void decode_together(const std::vector<Index>& numbers) const {
    if (chunk_bytes_ <= kSmallChunkBytes || (!bands_fit(1) && !spills())) return;
    std::vector<Index> missing;
    for (const Index number : numbers) {
      if (is_missing(number)) missing.push_back(number);
    }
    if (missing.size() > 2) parallel_for(std::ssize(missing), [&](Index i) { fetch(missing[i], false); });
  }

  /// Instead of waiting for another thread, decodes a chunk that later rows need. False if there is none.
  bool decode_ahead(Index number) const {
    if (chunk_bytes_ <= kSmallChunkBytes) return false;
    const Index stride = grid_strides_[sample_axis_];
    const Index bands_left = grid_[sample_axis_] - 1 - number / stride % grid_[sample_axis_];
    for (Index ahead = 1; ahead <= std::min<Index>(bands_left, thread_count()) && bands_fit(ahead + 2);
         ++ahead) {
      if (!is_missing(number + ahead * stride)) continue;
      try {
        return fetch(number + ahead * stride, false) != nullptr;
      } catch (const InputError&) {
        return false;  // It matters only to a read of those rows, which will meet it again.
      }
    }
    return false;
  }

  bool spills() const {
    std::call_once(room_checked_,
                   [&] { may_spill_ = !states_.empty() && Scratch::has_room_for(total_bytes_); });
    return may_spill_;
  }

  /// Only saves time, so a lack of room is no error.
  void spill(Index number, const Buffer& chunk) const {
    if (!spills()) return;
    try {
      states_[number].plain_offset = session_->scratch->append(chunk_bytes_, chunk.data());
    } catch (const std::system_error&) {
      may_spill_ = false;
    }
  }

  std::unique_ptr<const Chunks> chunks_;
  ChunkLayout layout_;
  SessionPtr session_;
  Index chunk_bytes_;
  size_t sample_axis_;
  Shape grid_;  ///< Chunks per axis.
  Shape grid_strides_;
  Index band_bytes_ = 0;
  Index total_bytes_ = 0;
  Index array_ = 0;
  const Bytes* plain_file_ = nullptr;
  mutable std::vector<State> states_;  ///< Empty if chunks are too many or too small to be worth it.
  mutable std::once_flag room_checked_;
  mutable std::atomic<bool> may_spill_ = false;
};

}  // namespace

StorePtr chunked_store(std::unique_ptr<const Chunks> chunks, ChunkLayout layout, SessionPtr session) {
  return std::make_shared<ChunkedStore>(std::move(chunks), std::move(layout), std::move(session));
}

}  // namespace stot::reading
