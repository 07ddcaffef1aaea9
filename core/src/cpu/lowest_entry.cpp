#include "stot/core/lowest_entry.h"

#include <algorithm>
#include <limits>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lowest_entry.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stot::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `columns` must fill a vector. A row's last vector overlaps the one before.
template <class D>
LowestEntry lowest_by_vectors(D d, const std::uint64_t* entries, std::span<const std::uint64_t> rows,
                              std::span<const std::uint64_t> columns) {
  const hn::RebindToSigned<D> s;
  const Index lanes = static_cast<Index>(hn::Lanes(d));
  const Index width = std::ssize(columns);
  const auto difference = [&](Index i, Index j) HWY_ATTR {
    return hn::BitCast(
        s, hn::LoadU(d, entries + i * width + j) - hn::LoadU(d, &columns[j]) - hn::Set(d, rows[i]));
  };
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  Index best = 0;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    auto even = difference(i, width - lanes);
    auto odd = even;
    Index j = 0;
    for (; j + 2 * lanes <= width; j += 2 * lanes) {
      even = hn::Min(even, difference(i, j));
      odd = hn::Min(odd, difference(i, j + lanes));
    }
    if (j + lanes < width) even = hn::Min(even, difference(i, j));
    const std::int64_t value = hn::GetLane(hn::MinOfLanes(s, hn::Min(even, odd)));
    best = value < lowest ? i : best;
    lowest = std::min(lowest, value);
  }
  for (Index j = 0;; j = std::min(j + lanes, width - lanes)) {
    const Index lane = hn::FindFirstTrue(s, difference(best, j) == hn::Set(s, lowest));
    if (lane >= 0) return {lowest, best * width + j + lane};
  }
}

LowestEntry lowest_on_target(const std::uint64_t* entries, std::span<const std::uint64_t> rows,
                             std::span<const std::uint64_t> columns) {
  const hn::ScalableTag<std::uint64_t> d;
  if (columns.size() >= hn::Lanes(d)) return lowest_by_vectors(d, entries, rows, columns);
  return lowest_by_vectors(hn::CappedTag<std::uint64_t, 1>(), entries, rows, columns);
}

}  // namespace stot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stot {

HWY_EXPORT(lowest_on_target);

LowestEntry lowest_entry(const std::uint64_t* entries, std::span<const std::uint64_t> rows,
                         std::span<const std::uint64_t> columns) {
  return HWY_DYNAMIC_DISPATCH(lowest_on_target)(entries, rows, columns);
}

}  // namespace stot
#endif
