#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace stot::reading {

/// Reusable bytes that, unlike a vector's, are not zeroed.
class Buffer {
 public:
  /// Growing loses the contents; shrinking keeps them.
  std::byte* resize(std::int64_t size) {
    if (data_ == nullptr || size > capacity_) {
      data_.reset();
      data_ = std::make_unique_for_overwrite<std::byte[]>(size);
      capacity_ = size;
    }
    size_ = size;
    return data();
  }

  std::byte* data() const { return data_.get(); }
  std::int64_t size() const { return size_; }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace stot::reading
