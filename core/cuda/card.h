#pragma once

// The card and its memory. All kernels, and all copies but upload_items(), are in the order of the default
// stream.

#include <cstring>
#include <functional>
#include <utility>

#include "kernels.h"
#include "stot/core/error.h"

namespace stot::gpu {

struct Card {
  int multiprocessors = 0;
  bool has_tensor_path = false;
};

/// The first visible card. An InputError says why there is none.
const Card& card();
/// What could still be allocated.
Count free_bytes();

class OutOfCardMemory : public InputError {
 public:
  using InputError::InputError;
};

void* allocate(Count bytes);
void deallocate(void* data) noexcept;
void clear_bytes(void* data, Count bytes);
/// These two wait for the kernels before them.
void upload_bytes(void* to, const void* from, Count bytes);
void download_bytes(void* to, const void* from, Count bytes);

/// `fill(first, count, place)` writes some items to pinned memory, and is called from several threads.
/// The copies overlap with it and with running kernels, none of which may use `to`.
void upload_items(void* to, Count items, Count item_bytes,
                  const std::function<void(Count, Count, void*)>& fill);
/// The same for a plain array. Returns `to`.
template <class T>
const T* upload_alongside(const T* from, Count count, void* to) {
  upload_items(to, count, sizeof(T), [&](Count first, Count some, void* place) {
    std::memcpy(place, from + first, some * sizeof(T));
  });
  return static_cast<const T*>(to);
}
/// Calls `take(first, count, place)` in order, while the next items are on their way.
void download_items(const void* from, Count items, Count item_bytes,
                    const std::function<void(Count, Count, const void*)>& take);
/// Waits until the card is idle.
void wait_for_card();

/// An uninitialised array on the card.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(Count size) { reserve(size); }
  Array(Array&& other) noexcept { *this = std::move(other); }
  Array& operator=(Array&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Array() { deallocate(data_); }

  /// Contents are lost if it grows.
  T* reserve(Count size) {
    if (size <= size_) return data_;
    *this = {};
    data_ = static_cast<T*>(allocate(bytes(size)));
    size_ = size;
    return data_;
  }
  T* zeros(Count size) {
    clear_bytes(reserve(size), bytes(size));
    return data_;
  }
  T* upload(const T* from, Count size) {
    upload_bytes(reserve(size), from, bytes(size));
    return data_;
  }
  /// Does nothing if `to` is null.
  void download(T* to, Count size) const {
    if (to != nullptr) download_bytes(to, data_, bytes(size));
  }

  T* data() const { return data_; }
  Count size() const { return size_; }

 private:
  static Count bytes(Count size) { return size * Count{sizeof(T)}; }

  T* data_ = nullptr;
  Count size_ = 0;
};

}  // namespace stot::gpu
