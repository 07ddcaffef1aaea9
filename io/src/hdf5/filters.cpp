#include "hdf5/filters.h"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzf.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace stot::reading {
namespace {

using Encoded = std::span<const std::byte>;
using Decoded = std::span<std::byte>;

std::int64_t inflate_zlib(Encoded in, Decoded out) {
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  size_t made = 0;
  const auto status =
      libdeflate_zlib_decompress(inflater.get(), in.data(), in.size(), out.data(), out.size(), &made);
  return status == LIBDEFLATE_SUCCESS ? static_cast<std::int64_t>(made) : -1;
}

std::int64_t decompress_zstd(Encoded in, Decoded out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const size_t made = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), in.size());
  return ZSTD_isError(made) != 0 ? -1 : static_cast<std::int64_t>(made);
}

std::int64_t decompress_blosc(Encoded in, Decoded out) {
  size_t size = 0;
  if (blosc_cbuffer_validate(in.data(), in.size(), &size) < 0 || size > out.size()) return -1;
  const int made = blosc_decompress_ctx(in.data(), out.data(), size, 1);
  return made > 0 ? made : -1;
}

std::int64_t decompress_lzf(Encoded in, Decoded out) {
  if (in.empty()) return -1;
  const unsigned made =
      lzf_decompress(in.data(), in.size(), out.data(), std::min<size_t>(out.size(), UINT_MAX));
  return made > 0 ? std::int64_t{made} : -1;
}

std::uint64_t take_big_endian(Encoded& in, size_t bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : in.first(bytes)) value = value << 8U | std::to_integer<unsigned>(byte);
  in = in.subspan(bytes);
  return value;
}

/// The total size and the block size, then each block after its stored size. A block that did not shrink is
/// raw.
std::int64_t decompress_lz4(Encoded in, Decoded out) {
  if (in.size() < 12) return -1;
  const std::uint64_t total = take_big_endian(in, 8);
  const std::uint64_t block_size = take_big_endian(in, 4);
  if (total > out.size() || block_size == 0) return -1;
  for (std::uint64_t done = 0; done < total; done += block_size) {
    if (in.size() < 4) return -1;
    const std::uint64_t stored = take_big_endian(in, 4);
    const std::uint64_t size = std::min(block_size, total - done);
    if (stored > in.size() || std::max(stored, size) > INT_MAX) return -1;
    const auto* from = reinterpret_cast<const char*>(in.data());
    auto* to = reinterpret_cast<char*>(out.data() + done);
    if (stored == size) {
      std::memcpy(to, from, size);
    } else if (LZ4_decompress_safe(from, to, static_cast<int>(stored), static_cast<int>(size)) != size) {
      return -1;
    }
    in = in.subspan(stored);
  }
  return static_cast<std::int64_t>(total);
}

/// A width known to the compiler lets it interleave whole vectors.
template <size_t Width>
void interleave_planes(const std::byte* __restrict in, size_t count, std::byte* __restrict out) {
  for (size_t i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (size_t plane = 0; plane < Width; ++plane) out[i * Width + plane] = in[plane * count + i];
  }
}

void unshuffle(Encoded in, size_t width, std::byte* out) {
  const size_t count = in.size() / width;
  if (width == 2) {
    interleave_planes<2>(in.data(), count, out);
  } else if (width == 4) {
    interleave_planes<4>(in.data(), count, out);
  } else if (width == 8) {
    interleave_planes<8>(in.data(), count, out);
  } else if (count > 0) {
    for (size_t plane = 0; plane < width; ++plane) {
      for (size_t i = 0; i < count; ++i) out[i * width + plane] = in[plane * count + i];
    }
  }
  std::copy(in.begin() + count * width, in.end(), out + count * width);
}

/// Fletcher's sums over big-endian 16-bit words follow the data, in little-endian order.
bool checksum_holds(Encoded chunk) {
  if (chunk.size() < 4) return false;
  constexpr std::uint64_t kModulus = 65535;
  const auto* bytes = reinterpret_cast<const unsigned char*>(chunk.data());
  const size_t size = chunk.size() - 4;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (size_t block = 0; block < size; block += 1U << 16U) {
    const size_t end = std::min(size, block + (1U << 16U));
    for (size_t i = block; i < end; i += 2) {
      low += bytes[i] * 256U + (i + 1 < size ? bytes[i + 1] : 0U);
      high += low;
    }
    low %= kModulus;
    high %= kModulus;
  }
  const auto stored = [&](size_t first, size_t second) {
    return (bytes[size + first] + 256U * bytes[size + second]) % kModulus;
  };
  // Libraries before 1.6.3 swapped the bytes of each half.
  return (low == stored(0, 1) && high == stored(2, 3)) || (low == stored(1, 0) && high == stored(3, 2));
}

}  // namespace

const char* known_filter_name(int id) {
  switch (id) {
    case kDeflate:
      return "gzip";
    case kShuffle:
      return "shuffle";
    case kFletcher32:
      return "fletcher32";
    case kLzf:
      return "lzf";
    case kBlosc:
      return "blosc";
    case kLz4:
      return "lz4";
    case kZstd:
      return "zstd";
    default:
      return nullptr;
  }
}

std::int64_t decompress(int id, Encoded in, Decoded out) {
  switch (id) {
    case kDeflate:
      return inflate_zlib(in, out);
    case kLzf:
      return decompress_lzf(in, out);
    case kBlosc:
      return decompress_blosc(in, out);
    case kLz4:
      return decompress_lz4(in, out);
    case kZstd:
      return decompress_zstd(in, out);
    default:
      return -1;
  }
}

const char* undo_filters(std::span<const Filter> filters, unsigned skipped, std::int64_t size,
                         Buffer& chunk) {
  constexpr std::int64_t kLargestKeptBuffer = 2 << 20;
  thread_local Buffer kept;
  Buffer passing;
  Buffer& spare = size <= kLargestKeptBuffer ? kept : passing;
  for (size_t step = filters.size(); step-- > 0;) {
    if ((skipped >> step & 1U) != 0) continue;
    const Filter& filter = filters[step];
    const Encoded in(chunk.data(), chunk.size());
    if (filter.id == kFletcher32) {
      if (!checksum_holds(in)) return "it fails its fletcher32 checksum";
      chunk.resize(chunk.size() - 4);
      continue;
    }
    spare.resize(std::max(stage_bytes(size), chunk.size()));
    if (filter.id == kShuffle) {
      if (filter.parameters.empty() || filter.parameters[0] == 0) return "its shuffle filter has no width";
      unshuffle(in, filter.parameters[0], spare.resize(chunk.size()));
    } else {
      const std::int64_t made = decompress(filter.id, in, Decoded(spare.data(), spare.size()));
      if (made < 0) return "it cannot be decompressed";
      spare.resize(made);
    }
    std::swap(chunk, spare);
  }
  return chunk.size() == size ? nullptr : "it has the wrong size";
}

}  // namespace stot::reading
