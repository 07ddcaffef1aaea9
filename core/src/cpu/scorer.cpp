#include "cpu/scorer.h"

#include "backends.h"

namespace stot::cpu {
namespace {

template <class T>
alignas(64) constexpr std::array<T, kMostChunk> kZeroBias{};

// Rows a page apart would compete for the same cache sets.
constexpr Index kCostStride = kMostChunk + 64;

}  // namespace

Index rows_per_group(Index targets, Index bytes_per_target) {
  constexpr Index kCachedBytes = Index{384} << 10;
  constexpr Index kMostRows = 96;
  constexpr Index kMostScores = Index{1} << 23;
  if (targets * bytes_per_target <= kCachedBytes) return kTileRows;
  const Index wanted =
      std::min({std::max(bytes_per_target / 4, 2 * kTileRows), kMostRows, kMostScores / targets});
  return std::max(kTileRows, round_up(wanted, kTileRows));
}

template <class T>
Scorer<T>::Scorer(const Measure& target, const Cost& cost, const Vector& row_centre)
    : target_(target),
      cost_(cost),
      frame_(target, cost, row_centre, sizeof(T) == 4 ? Precision::float32 : Precision::float64),
      padded_(round_up(target.size(), kernels_.panel)),
      target_offsets_(Vector::Zero(target.size())) {
  bias_.fill(padded_, kExcluded);
  if (cost.kind() != Cost::Kind::built_in) return;
  score_ = frame_.is_product() ? kernels_.score_product : kernels_.score(cost.formula());
  pack_targets();
  choose_blocking();
}

template <class T>
void Scorer<T>::pack_targets() {
  const Index dimension = frame_.dimension();
  const Index panel = kernels_.panel;
  panels_.reserve(padded_ * dimension);
  const Index piece = round_up(divide_up(Index{1} << 17, dimension + 16), panel);
  std::vector<double> longest(divide_up(padded_, piece));
  parallel_for(std::ssize(longest), [&](Index index) {
    std::vector<T> placed(dimension);
    Vector scratch(dimension);
    for (Index j = index * piece; j < std::min(padded_, (index + 1) * piece); ++j) {
      if (j < target_.size()) {
        const auto placement =
            frame_.place(target_.points.row(j).data(), Frame::Side::target, placed.data(), scratch.data());
        target_offsets_[j] = placement.offset;
        longest[index] = std::max(longest[index], placement.length);
      } else {
        std::fill(placed.begin(), placed.end(), 0);
      }
      T* column = panels_.data() + j / panel * panel * dimension + j % panel;
      for (Index k = 0; k < dimension; ++k) column[k * panel] = placed[k];
    }
  });
  longest_target_ = *std::max_element(longest.begin(), longest.end());
}

template <class T>
void Scorer<T>::choose_blocking() {
  constexpr Index kBlockBytes = Index{128} << 10;
  constexpr Index kLeastChunk = 512;
  const Index target_bytes = frame_.dimension() * Index{sizeof(T)};
  block_ = std::clamp(round_up(kBlockBytes / target_bytes, kernels_.panel), kernels_.panel, kMostChunk);
  // Short chunks make the reducers slow, so in high dimension a chunk is several blocks.
  const Index most_chunk = block_ >= kLeastChunk ? block_ : kMostChunk;
  chunk_ = round_up(divide_up(padded_, divide_up(padded_, most_chunk)), kernels_.panel);
  group_rows_ = rows_per_group(padded_, target_bytes);
}

template <class T>
Rounding Scorer<T>::rounding(double longest_row) const {
  // A lane adds up to two terms of each of a chunk's panels, and the exponential has its own error.
  const Index additions = 2 * divide_up(std::min(padded_, kMostChunk), kernels_.panel);
  const Roundings of_sum{.most = static_cast<double>(additions + 16), .usual = 4};
  return scale_.rounding(cost_, frame_, frame_.largest_cost(longest_row, longest_target_),
                         frame_.formula_roundings(cost_.power()), of_sum);
}

template <class T>
void Scorer<T>::load(const Batch& rows, RowGroup<T>& group) const {
  group.batch = rows;
  group.offsets.assign(rows.size, 0);
  group.costs.reserve(group.tiles() * kTileRows * kCostStride);
  if (score_ == nullptr) return;
  const bool remembering = !row_is_remembered_.empty();
  group.remembered = remembering;
  for (Index i = 0; i < rows.size && group.remembered; ++i)
    group.remembered = row_is_remembered_[rows.row_number(i)];
  if (group.remembered) {
    for (Index i = 0; i < rows.size; ++i) group.offsets[i] = remembered_offsets_[rows.row_number(i)];
    return;
  }
  const Index dimension = frame_.dimension();
  group.scratch.resize(dimension);
  T* points = group.points.reserve(rows.size * dimension);
  for (Index i = 0; i < rows.size; ++i) {
    const auto placement =
        frame_.place(rows.point(i), Frame::Side::row, points + i * dimension, group.scratch.data());
    group.offsets[i] = placement.offset;
    group.longest = std::max(group.longest, placement.length);
    if (remembering) remembered_offsets_[rows.row_number(i)] = placement.offset;
  }
}

template <class T>
void Scorer<T>::fetch_given_costs(const Batch& rows, RowRange targets, T* const* costs) const {
  if constexpr (sizeof(T) == 8) {
    const Index real = std::min(targets.count, target_.size() - targets.first);
    if (cost_.kind() == Cost::Kind::custom) {
      Eigen::Map<Matrix, 0, Eigen::OuterStride<>> tile(costs[0], rows.size, real,
                                                       Eigen::OuterStride<>(costs[1] - costs[0]));
      call_custom_cost(cost_, rows.point_matrix(),
                       target_.batch().slice({targets.first, real}).point_matrix(), tile);
    }
    for (Index r = 0; r < kTileRows; ++r) {
      const Index filled = r < rows.size ? real : 0;
      if (cost_.kind() == Cost::Kind::matrix && filled > 0)
        std::copy_n(rows.point(r) + targets.first, real, costs[r]);
      std::fill(costs[r] + filled, costs[r] + targets.count, 0);
    }
  }
}

template <class T>
void Scorer<T>::compute(const RowGroup<T>& group, Index tile, RowRange targets, ScoreTile<T> request) const {
  const Index live = group.rows_in(tile);
  if (score_ == nullptr) {
    fetch_given_costs(group.batch.slice({tile * kTileRows, live}), targets, request.scores);
    request.rows = request.scores;
    return kernels_.rescore(request);
  }
  const Index dimension = frame_.dimension();
  TileOf<const T*> rows;
  for (Index r = 0; r < kTileRows; ++r) {
    rows[r] = group.points.data() + (tile * kTileRows + std::min(r, live - 1)) * dimension;
  }
  request.rows = rows.data();
  request.panels = panels_.data() + targets.first * dimension;
  request.dimension = dimension;
  request.parameter = cost_.parameter();
  request.power = cost_.power();
  // The group's first tiles each fetch a part of the next block.
  const Index bytes_fetched = targets.count / kernels_.panel * dimension * 64;
  const Index next = (targets.first + targets.count) % padded_;
  if (group_rows_ > kTileRows &&
      (tile + 1) * bytes_fetched <= std::min(targets.count, padded_ - next) * dimension * Index{sizeof(T)}) {
    request.prefetch =
        reinterpret_cast<const char*>(panels_.data() + next * dimension) + tile * bytes_fetched;
  }
  score_(request);
}

template <class T>
void Scorer<T>::score(const RowGroup<T>& group, Index tile, Index chunk_index, const TileOf<T*>& scores,
                      TileOf<T>& maxima) const {
  const RowRange targets = chunk(chunk_index);
  ScoreTile<T> request{.count = targets.count,
                       .bias = bias_.data() + targets.first,
                       .slope = scale_.slope(),
                       .scores = scores.data(),
                       .maxima = maxima.data()};
  if (row_is_remembered_.empty() && chunk_ <= block_) return compute(group, tile, targets, request);
  // Kernel costs are kept exactly, so the detour changes no bit of any result.
  TileOf<T*> kept = kept_costs(group, tile, targets);
  std::fill(kept.begin() + group.rows_in(tile), kept.end(), kept[0]);
  request.rows = kept.data();
  kernels_.rescore(request);
}

template <class T>
TileOf<T*> Scorer<T>::place_of_costs(const RowGroup<T>& group, Index tile, RowRange targets) const {
  TileOf<T*> places;
  for (Index r = 0; r < kTileRows; ++r) {
    const Index i = tile * kTileRows + r;
    places[r] = row_is_remembered_.empty() || i >= group.batch.size
                    ? group.costs.data() + i * kCostStride
                    : remembered_costs_.data() + group.batch.row_number(i) * padded_ + targets.first;
  }
  return places;
}

template <class T>
TileOf<T*> Scorer<T>::kept_costs(const RowGroup<T>& group, Index tile, RowRange targets) const {
  for (Index done = 0; tile == 0 && !group.remembered && done < targets.count; done += block_) {
    const RowRange block{targets.first + done, std::min(block_, targets.count - done)};
    for (Index each = 0; each < group.tiles(); ++each) {
      TileOf<T*> places = place_of_costs(group, each, targets);
      for (T*& place : places) place += done;
      TileOf<T> maxima;
      compute(group, each, block,
              {.count = block.count,
               .bias = kZeroBias<T>.data(),
               .slope = -1,
               .scores = places.data(),
               .maxima = maxima.data(),
               .next_scores = row_is_remembered_.empty() ? 0 : block.count});
    }
  }
  return place_of_costs(group, tile, targets);
}

template <class T>
void Scorer<T>::costs(const RowGroup<T>& group, Index tile, Index chunk_index, double* costs) const {
  const RowRange targets = chunk(chunk_index);
  const TileOf<T*> kept = kept_costs(group, tile, targets);
  const Index real = std::min(targets.count, target_.size() - targets.first);
  for (Index r = 0; r < group.rows_in(tile); ++r) {
    const Index i = tile * kTileRows + r;
    double* __restrict row = costs + i * target_.size() + targets.first;
    const double* offsets = target_offsets_.data() + targets.first;
    for (Index j = 0; j < real; ++j) row[j] = group.offsets[i] + offsets[j] + frame_.unit() * kept[r][j];
  }
}

template <class T>
Index Scorer<T>::bytes_to_remember(Index rows) const {
  // Below this dimension, computing a cost again is about as fast as fresh memory is to fill and read.
  constexpr Index kLeastDimension = 96;
  if (score_ == nullptr || frame_.dimension() < kLeastDimension) return 0;
  return rows * (padded_ * Index{sizeof(T)} + Index{sizeof(double)});
}

template <class T>
void Scorer<T>::remember_costs(Index rows) {
  if (score_ == nullptr) return;
  remembered_costs_.reserve(rows * padded_);
  remembered_offsets_.reserve(rows);
  row_is_remembered_.assign(rows, false);
  remembered_rows_ = 0;
}

template <class T>
void Scorer<T>::mark_remembered(const Batch& batch) {
  for (Index i = 0; i < batch.size && !row_is_remembered_.empty() && !remembers_all(); ++i) {
    remembered_rows_ += row_is_remembered_[batch.row_number(i)] ? 0 : 1;
    row_is_remembered_[batch.row_number(i)] = true;
  }
}

template class Scorer<float>;
template class Scorer<double>;

}  // namespace stot::cpu
