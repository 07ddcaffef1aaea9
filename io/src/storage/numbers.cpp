#include "storage/numbers.h"

#include <bit>
#include <cstring>

namespace stot::reading {
namespace {

struct Half {
  std::uint16_t bits;

  // Without branches, so that loops over it are vectorised.
  explicit operator double() const {
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13U;
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t subnormal = -static_cast<std::uint32_t>(magnitude < 0x00800000U);
    const std::uint32_t special = -static_cast<std::uint32_t>(magnitude >= 0x0f800000U);
    const std::uint32_t rebiased =
        (magnitude + (112U << 23U) + (subnormal & 1U << 23U)) | (special & 0x7f800000U);
    const float value = std::bit_cast<float>(rebiased) - std::bit_cast<float>(subnormal & 113U << 23U);
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | sign);
  }
};

template <typename Number, bool Swapped>
double load_number(const std::byte* in) {
  if constexpr (Swapped && sizeof(Number) == 2) {
    return static_cast<double>(std::bit_cast<Number>(__builtin_bswap16(load_unaligned<std::uint16_t>(in))));
  } else if constexpr (Swapped && sizeof(Number) == 4) {
    return static_cast<double>(std::bit_cast<Number>(__builtin_bswap32(load_unaligned<std::uint32_t>(in))));
  } else if constexpr (Swapped && sizeof(Number) == 8) {
    return static_cast<double>(std::bit_cast<Number>(__builtin_bswap64(load_unaligned<std::uint64_t>(in))));
  } else {
    return static_cast<double>(load_unaligned<Number>(in));
  }
}

template <typename Number, bool Swapped>
void convert_numbers(const std::byte* __restrict in, Index in_stride, double* __restrict out,
                     Index out_stride, Index count) {
  if (in_stride == sizeof(Number) && out_stride == 1) {
    for (Index i = 0; i < count; ++i) out[i] = load_number<Number, Swapped>(in + i * sizeof(Number));
  } else {
    for (Index i = 0; i < count; ++i) out[i * out_stride] = load_number<Number, Swapped>(in + i * in_stride);
  }
}

template <typename Number>
NumberType describe_number(const char* name, bool big_endian) {
  constexpr bool kMultibyte = sizeof(Number) > 1;
  const bool swapped = big_endian != (std::endian::native == std::endian::big);
  return {.name = std::string(big_endian && kMultibyte ? "big-endian " : "") + name,
          .size = sizeof(Number),
          .fits_float32 = sizeof(Number) <= 2 || std::is_same_v<Number, float>,
          .convert = swapped ? convert_numbers<Number, kMultibyte> : convert_numbers<Number, false>};
}

}  // namespace

std::optional<NumberType> number_type(NumberKind kind, Index size, bool big_endian) {
  if (kind == NumberKind::floating) {
    if (size == 2) return describe_number<Half>("float16", big_endian);
    if (size == 4) return describe_number<float>("float32", big_endian);
    if (size == 8) return describe_number<double>("float64", big_endian);
  } else if (kind == NumberKind::signed_integer) {
    if (size == 1) return describe_number<std::int8_t>("int8", big_endian);
    if (size == 2) return describe_number<std::int16_t>("int16", big_endian);
    if (size == 4) return describe_number<std::int32_t>("int32", big_endian);
    if (size == 8) return describe_number<std::int64_t>("int64", big_endian);
  } else {
    if (size == 1) return describe_number<std::uint8_t>("uint8", big_endian);
    if (size == 2) return describe_number<std::uint16_t>("uint16", big_endian);
    if (size == 4) return describe_number<std::uint32_t>("uint32", big_endian);
    if (size == 8) return describe_number<std::uint64_t>("uint64", big_endian);
  }
  return std::nullopt;
}

NumberType native_double() {
  return describe_number<double>("float64", std::endian::native == std::endian::big);
}

}  // namespace stot::reading
