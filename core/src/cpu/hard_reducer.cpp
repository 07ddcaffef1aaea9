#include "cpu/hard_reducer.h"

#include <span>

namespace stot::cpu {
namespace {

/// Merges a chunk's scores into a row's best candidates. Among equals, the earlier target ranks first.
template <class T, class Candidate>
void keep_best(const Kernels<T>& kernels, const T* scores, RowRange targets, T largest,
               std::span<Candidate> best) {
  if (best.size() == 1) {
    const Index j =
        kernels.find_above(scores, 0, targets.count, std::nextafter(largest, Scorer<T>::kExcluded));
    if (j < targets.count) best[0] = {largest, static_cast<std::int32_t>(targets.first + j)};
    return;
  }
  if (8 * std::ssize(best) <= kernels.panel) {
    std::array<std::int32_t, kMostChunk + 1> kept;
    const Index found =
        kernels.shortlist(scores, targets.count, std::ssize(best), best.back().score, kept.data());
    for (const std::int32_t j : std::span(kept.data(), found)) {
      const Candidate entrant{scores[j], static_cast<std::int32_t>(targets.first + j)};
      const auto beats = [&](const Candidate& other) {
        return entrant.score > other.score || (entrant.score == other.score && entrant.target < other.target);
      };
      if (!beats(best.back())) continue;
      size_t place = best.size() - 1;
      for (; place > 0 && beats(best[place - 1]); --place) best[place] = best[place - 1];
      best[place] = entrant;
    }
    return;
  }
  for (Index j = 0; (j = kernels.find_above(scores, j, targets.count, best.back().score)) < targets.count;
       ++j) {
    size_t place = best.size() - 1;
    for (; place > 0 && best[place - 1].score < scores[j]; --place) best[place] = best[place - 1];
    best[place] = {scores[j], static_cast<std::int32_t>(targets.first + j)};
  }
}

}  // namespace

template <class T>
TileOf<T*> HardReducer<T>::tile_scratch() {
  // Rows a page apart would compete for the same cache sets.
  constexpr Index kStride = kMostChunk + 64;
  scores_.reserve(kTileRows * kStride);
  TileOf<T*> rows;
  for (Index r = 0; r < kTileRows; ++r) rows[r] = scores_.data() + r * kStride;
  return rows;
}

template <class T>
void HardReducer<T>::top_k(const Scorer<T>& scorer, const RowGroup<T>& group, const TopK& outputs) {
  const Index k = outputs.k;
  best_.resize(group.batch.size * k);
  for (Index i = 0; i < group.batch.size; ++i) {
    double threshold = Scorer<T>::kExcluded / 2;
    if (outputs.ceilings != nullptr) {
      threshold = std::clamp(scorer.score_of(group.offsets[i], outputs.ceilings[i]), threshold, -threshold);
    }
    std::fill_n(best_.begin() + i * k, k, Candidate{static_cast<T>(threshold), -1});
  }

  const TileOf<T*> scores = tile_scratch();
  TileOf<T> maxima;
  for (Index chunk = 0; chunk < scorer.chunks(); ++chunk) {
    for (Index tile = 0; tile < group.tiles(); ++tile) {
      scorer.score(group, tile, chunk, scores, maxima);
      for (Index r = 0; r < group.rows_in(tile); ++r) {
        const std::span best(best_.data() + (tile * kTileRows + r) * k, k);
        if (maxima[r] > best.back().score)
          keep_best(scorer.kernels(), scores[r], scorer.chunk(chunk), maxima[r], best);
      }
    }
  }

  for (Index i = 0; i < group.batch.size; ++i) {
    for (Index place = i * k; place < (i + 1) * k; ++place) {
      const auto [score, target] = best_[place];
      if (outputs.targets != nullptr) outputs.targets[place] = target;
      if (outputs.reduced_costs == nullptr) continue;
      outputs.reduced_costs[place] = target >= 0 ? scorer.reduced_cost(group.offsets[i], score)
                                                 : std::numeric_limits<double>::infinity();
    }
  }
}

template <class T>
void HardReducer<T>::costs(const Scorer<T>& scorer, const RowGroup<T>& group, double* costs) {
  for (Index chunk = 0; chunk < scorer.chunks(); ++chunk) {
    for (Index tile = 0; tile < group.tiles(); ++tile) scorer.costs(group, tile, chunk, costs);
  }
}

template class HardReducer<float>;
template class HardReducer<double>;

}  // namespace stot::cpu
