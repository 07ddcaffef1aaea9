#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "stot/core/types.h"

namespace stot {

/// Asks for huge pages, which make the first touch of a large array several times cheaper.
inline void advise_huge_pages(void* data, Index bytes) {
  constexpr Index kPage = 4096;
  constexpr Index kWorthwhile = Index{4} << 20;
  if (bytes < kWorthwhile) return;
  const auto address = reinterpret_cast<Index>(data);
  const Index skipped = round_up(address, kPage) - address;
  madvise(static_cast<char*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);
}

/// An uninitialised array that starts on a cache line.
template <class T>
class Buffer {
 public:
  /// Contents are lost if it grows.
  T* reserve(Index size) {
    constexpr Index kLine = 64;
    if (size > size_) {
      const Index bytes = round_up(size * static_cast<Index>(sizeof(T)), kLine);
      data_.reset();
      size_ = 0;
      data_.reset(static_cast<T*>(std::aligned_alloc(kLine, bytes)));
      if (!data_) throw std::bad_alloc();
      advise_huge_pages(data_.get(), bytes);
      size_ = size;
    }
    return data();
  }

  T* fill(Index size, T value) {
    std::fill_n(reserve(size), size, value);
    return data();
  }

  T* data() const { return data_.get(); }
  T& operator[](Index i) const { return data_.get()[i]; }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };

  std::unique_ptr<T, Free> data_;
  Index size_ = 0;
};

}  // namespace stot
