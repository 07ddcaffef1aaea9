#include "stot/core/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <vector>

namespace stot {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;

/// Bits that are ordered like the numbers.
std::uint64_t to_ordered_bits(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return bits ^ (-(bits >> 63U) | kSignBit);
}

double from_ordered_bits(std::uint64_t bits) {
  return std::bit_cast<double>(bits ^ (-(~bits >> 63U) | kSignBit));
}

}  // namespace

void sort_values(std::span<double> values) {
  hwy::Sorter()(values.data(), values.size(), hwy::SortAscending());
}

void sort_values(std::span<double> values, std::span<Index> origins) {
  std::vector<hwy::uint128_t> keys(values.size());
  for (size_t k = 0; k < keys.size(); ++k) keys[k] = {.lo = k, .hi = to_ordered_bits(values[k])};
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
  for (size_t k = 0; k < keys.size(); ++k) {
    values[k] = from_ordered_bits(keys[k].hi);
    origins[k] = static_cast<Index>(keys[k].lo);
  }
}

}  // namespace stot
