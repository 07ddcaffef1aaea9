#include "sketcher.h"

#include <algorithm>
#include <array>

#include "buffer.h"
#include "stot/core/random.h"

namespace stot::gpu {

template <class T>
HitQueues<T> Sketcher<T>::open(const RowPlanes<T>& rows, Index first_row, const Vector& target_weights) {
  if (inverse_weights_.size() == 0) {
    constexpr double kLargestInverse = sizeof(T) == 4 ? 1e12 : 1e100;
    const Index m = target_weights.size();
    std::vector<T> inverses(round_up(m, kPadding));
    for (Index j = 0; j < m; ++j)
      inverses[j] = static_cast<T>(std::min(1 / (m * target_weights[j]), kLargestInverse));
    inverse_weights_.upload(inverses.data(), std::ssize(inverses));
  }
  constexpr Count kUsualHitsPerRow = 40;
  constexpr Count kSpare = 1024;
  capacity_ = std::max(capacity_, rows.rows * kUsualHitsPerRow / kQueues + kSpare);
  return {.hits = hits_.reserve(capacity_ * kQueues),
          .counters = counters_.zeros(kQueues + 1),
          .capacity = capacity_,
          .key = mix_key(~rows.rule.key, first_row),
          .inverse_weights = inverse_weights_.data()};
}

template <class T>
bool Sketcher<T>::collect(const HitQueues<T>& queues, const RowPlanes<T>& rows, Sketch& sketch) {
  const EntryHeap heap(capacity_ * kQueues, rows.targets);
  resolve_hits(queues, rows, heap.loose());
  std::array<Counter, kQueues + 1> counters;
  counters_.download(counters.data(), std::ssize(counters));
  const auto count = static_cast<Count>(counters.back().value);
  Count needed = divide_up(count, kQueues);
  for (int queue = 0; queue < kQueues; ++queue)
    needed = std::max(needed, static_cast<Count>(counters[queue].value));
  if (needed > capacity_) {
    capacity_ = needed + needed / 2;
    return false;
  }
  if (count == 0) return true;

  const SparseMatrix drawn = heap.sorted(count, rows.rows);
  std::vector<Count> ends(rows.rows);
  std::vector<double> weights(rows.rows);
  drawn.ends.download(ends.data(), rows.rows);
  download_bytes(weights.data(), rows.sketch_weights, rows.rows * Count{sizeof(double)});
  for (Index i = 0; i < rows.rows; ++i) {
    if (ends[i] == (i > 0 ? ends[i - 1] : 0)) continue;
    sketch.row_ends.push_back(std::ssize(sketch.entries) + ends[i]);
    sketch.row_weights.push_back(weights[i]);
  }
  if (sketch.entries.empty())
    advise_huge_pages(sketch.entries.data(), sketch.entries.capacity() * sizeof(Sketch::Entry));
  download_items(drawn.entries.data(), count, sizeof(Sketch::Entry),
                 [&](Count, Count some, const void* block) {
                   const auto* entries = static_cast<const Sketch::Entry*>(block);
                   sketch.entries.insert(sketch.entries.end(), entries, entries + some);
                 });
  return true;
}

template class Sketcher<float>;
template class Sketcher<double>;

}  // namespace stot::gpu
