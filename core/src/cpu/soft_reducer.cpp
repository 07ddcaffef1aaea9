#include "cpu/soft_reducer.h"

#include <bit>
#include <numbers>
#include <utility>

#include "stot/core/random.h"

namespace stot::cpu {
namespace {

/// 2^exponent for a whole exponent that is not positive, and 0 where that no longer matters.
template <class T>
double whole_power_of_two(double exponent) {
  if (!(exponent >= kLeastExponent<T>)) return 0;
  return std::bit_cast<double>((static_cast<std::int64_t>(exponent) + 1023) << 52);
}

constexpr Index kNoiseStarts = 2048;

template <class T>
const T* noise_table() {
  static const std::vector<T> table = [] {
    std::vector<T> uniforms(kNoiseStarts + kMostChunk);
    for (size_t i = 0; i < uniforms.size(); ++i)
      uniforms[i] = static_cast<T>(mix_key(0, i) >> 41U) * T{0x1p-23};
    return uniforms;
  }();
  return table.data();
}

}  // namespace

template <class T>
void SoftReducer<T>::reduce(const Scorer<T>& scorer, const SweepInputs<T>& inputs, const RowGroup<T>& group,
                            const Sweep& outputs, TaskSums<T>& sums) {
  scorer_ = &scorer;
  inputs_ = &inputs;
  group_ = &group;
  outputs_ = &outputs;
  // An odd number of cache lines, so that the rows of a tile fall into different cache sets.
  constexpr Index kLine = 64 / sizeof(T);
  stride_ = (divide_up(scorer.padded_targets(), kLine) | 1) * kLine;
  terms_.reserve(group.tiles() * kTileRows * stride_);
  rows_.assign(group.batch.size, Row{.largest = Scorer<T>::kExcluded, .shift = Scorer<T>::kExcluded});
  factors_.resize(scorer.chunks() * rows_.size());

  exponentiate(sums);
  finish_rows();
  if (outputs.mass != nullptr || outputs.squared_mass != nullptr) weigh_rows(sums);
  const bool tiled = inputs.padded_columns >= SweepInputs<T>::kLeastTiledColumns;
  for (Index i = 0; i < group.batch.size; ++i) {
    if (outputs.sketch != nullptr) draw_sketch(i, sums.sketch);
    if (outputs.shares != nullptr) write_shares(i);
    if (outputs.drawn != nullptr) outputs.drawn[i] = draw_target(i);
    if (outputs.averages != nullptr && !tiled) average_by_column(i);
  }
  if (outputs.averages != nullptr && tiled) average_by_tiles();
}

template <class T>
TileOf<T*> SoftReducer<T>::tile_terms(Index tile, Index first_target) const {
  TileOf<T*> rows;
  for (Index r = 0; r < kTileRows; ++r) rows[r] = terms(tile * kTileRows + r) + first_target;
  return rows;
}

template <class T>
void SoftReducer<T>::exponentiate(TaskSums<T>& sums) {
  constexpr Index kCachedBytes = Index{512} << 10;
  const bool beyond_cache = group_->batch.size * stride_ * Index{sizeof(T)} > kCachedBytes;
  TileOf<T> maxima;
  for (Index chunk = 0; chunk < scorer_->chunks(); ++chunk) {
    for (Index tile = 0; tile < group_->tiles(); ++tile) {
      const auto [first, count] = scorer_->chunk(chunk);
      const Index next =
          tile + 1 < group_->tiles() ? kTileRows * stride_ : count - tile * kTileRows * stride_;
      add_mass(tile, chunk, sums);
      scorer_->score(*group_, tile, chunk, tile_terms(tile, first), maxima);
      for (Index r = 0; r < group_->rows_in(tile); ++r) {
        // Exponentials keep the processor busy and the memory idle, so that is when to fetch.
        const Index i = tile * kTileRows + r;
        const T* ahead = scorer_->upcoming_costs(*group_, i, first);
        absorb(i, chunk, maxima[r], ahead == nullptr && beyond_cache ? terms(i) + first + next : ahead);
      }
    }
  }
  // The group before may have had more tiles.
  if (std::ssize(owed_) > group_->tiles() * scorer_->chunks()) finish_task(sums);
  owed_.clear();
}

template <class T>
void SoftReducer<T>::absorb(Index i, Index chunk, T largest, const T* ahead) {
  const Kernels<T>& kernels = scorer_->kernels();
  const auto [first, count] = scorer_->chunk(chunk);
  T* scores = terms(i) + first;
  Row& row = rows_[i];
  if (outputs_->probe_cost != nullptr)
    row.probe_score += kernels.dot(scores, inputs_->probe.data() + first, count);
  if (outputs_->favourite != nullptr && largest > row.largest) {
    const Index j = kernels.find_above(scores, 0, count, std::nextafter(largest, Scorer<T>::kExcluded));
    row.favourite = first + (j < count ? j : 0);
  }
  row.largest = std::max(row.largest, largest);
  if (largest > row.shift) {
    const T shift = std::ceil(largest);
    const double rise = static_cast<double>(shift) - row.shift;
    const double factor = whole_power_of_two<T>(-rise);
    row.moment = factor * row.moment - factor * rise * row.sum;
    row.sum *= factor;
    row.shift = shift;
  }
  double& chunk_shift = factors_[chunk * rows_.size() + i];
  if (largest - row.shift < kLeastExponent<T>) {
    chunk_shift = -std::numeric_limits<double>::infinity();
    return;
  }
  chunk_shift = row.shift;
  const auto [sum, moment] = kernels.exponentiate(scores, count, row.shift, ahead);
  row.sum += sum;
  row.moment += moment;
}

template <class T>
void SoftReducer<T>::finish_rows() {
  const Sweep& out = *outputs_;
  for (Index i = 0; i < std::ssize(rows_); ++i) {
    Row& row = rows_[i];
    const double inverse_sum = 1 / row.sum;
    const double log_sum = std::log2(row.sum);
    const double transform = scorer_->reduced_cost(group_->offsets[i], row.shift + log_sum);
    row.weight = group_->batch.weights[i];
    if (!std::isinf(out.softness)) row.weight *= std::exp(-transform / out.softness);
    for (size_t place = i; place < factors_.size(); place += rows_.size()) {
      factors_[place] = whole_power_of_two<T>(factors_[place] - row.shift) * inverse_sum;
    }
    if (out.transform != nullptr) out.transform[i] = transform;
    if (out.entropy != nullptr)
      out.entropy[i] = std::max(0.0, std::numbers::ln2 * (log_sum - row.moment * inverse_sum));
    if (out.favourite != nullptr) out.favourite[i] = row.favourite;
    if (out.probe_cost != nullptr) {
      out.probe_cost[i] = scorer_->reduced_cost(group_->offsets[i], row.probe_score) + inputs_->probe_bias;
    }
  }
}

template <class T>
void SoftReducer<T>::weigh_rows(TaskSums<T>& sums) {
  double heaviest = 0;
  for (const Row& row : rows_) heaviest = std::max(heaviest, row.weight);
  if (heaviest == 0) return;
  if (heaviest > sums.scale) sums.rescale(heaviest, scorer_->padded_targets());
  const double inverse_scale = 1 / sums.scale;
  const double least = whole_power_of_two<T>(kLeastExponent<T>);
  const Index chunks = scorer_->chunks();
  owed_.assign(group_->tiles() * chunks, {});
  for (Index i = 0; i < std::ssize(rows_); ++i) {
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      const double weight = rows_[i].weight * inverse_scale * share_factor(i, chunk);
      owed_[i / kTileRows * chunks + chunk][i % kTileRows] = weight >= least ? static_cast<T>(weight) : 0;
    }
  }
}

template <class T>
void SoftReducer<T>::add_mass(Index tile, Index chunk, TaskSums<T>& sums) {
  const Index place = tile * scorer_->chunks() + chunk;
  if (place >= std::ssize(owed_) || owed_[place] == TileOf<T>{}) return;
  const TileOf<T> weights = std::exchange(owed_[place], {});
  const auto [first, count] = scorer_->chunk(chunk);
  const TileOf<T*> rows = tile_terms(tile, first);
  scorer_->kernels().add_rows(rows.data(), weights.data(), count, sums.mass.data() + first);
  if (sums.has_squares)
    scorer_->kernels().add_squared_rows(rows.data(), weights.data(), count, sums.squared_mass.data() + first);
}

template <class T>
void SoftReducer<T>::finish_task(TaskSums<T>& sums) {
  const Index chunks = scorer_->chunks();
  for (Index place = 0; place < std::ssize(owed_); ++place) add_mass(place / chunks, place % chunks, sums);
  owed_.clear();
}

template <class T>
void SoftReducer<T>::write_shares(Index i) const {
  const Vector& weights = scorer_->target().weights;
  double* shares = outputs_->shares + i * weights.size();
  const T least = 2 * whole_power_of_two<T>(kLeastExponent<T>);
  for (Index chunk = 0; chunk < scorer_->chunks(); ++chunk) {
    const auto [first, count] = scorer_->chunk(chunk);
    const double factor = share_factor(i, chunk);
    const T* row = terms(i);
    for (Index j = first; j < std::min(first + count, weights.size()); ++j)
      shares[j] = row[j] > least ? factor * row[j] : 0;
  }
}

template <class T>
Index SoftReducer<T>::draw_target(Index i) const {
  alignas(64) static const std::array<T, kMostChunk> kOnes = [] {
    std::array<T, kMostChunk> ones;
    ones.fill(1);
    return ones;
  }();
  const T least = 2 * whole_power_of_two<T>(kLeastExponent<T>);
  double left = outputs_->uniforms[i];
  Index last_chunk = 0;
  for (Index chunk = 0; chunk < scorer_->chunks() && left >= 0; ++chunk) {
    if (share_factor(i, chunk) == 0) continue;
    const auto [first, count] = scorer_->chunk(chunk);
    const double share =
        share_factor(i, chunk) * scorer_->kernels().dot(terms(i) + first, kOnes.data(), count);
    if (share <= share_factor(i, chunk) * least * count) continue;
    last_chunk = chunk;
    left -= share;
  }
  // Back from the end of the chunk that holds the draw. Rounding may leave the draw just outside.
  const auto [first, count] = scorer_->chunk(last_chunk);
  const Index panel = scorer_->kernels().panel;
  Index last_end = first + count;
  double last_left = left;
  for (Index end = last_end; end > first && left < 0; end -= panel) {
    const T sum = scorer_->kernels().dot(terms(i) + end - panel, kOnes.data(), panel);
    if (sum <= least * panel) continue;
    last_end = end;
    last_left = left;
    left += share_factor(i, last_chunk) * sum;
  }
  left = last_left;
  Index drawn = first;
  for (Index j = last_end - 1; j >= first; --j) {
    if (terms(i)[j] <= least) continue;
    drawn = j;
    left += share_factor(i, last_chunk) * terms(i)[j];
    if (left >= 0) break;
  }
  return drawn;
}

template <class T>
void SoftReducer<T>::draw_sketch(Index i, Sketch& sketch) const {
  const Row& row = rows_[i];
  const SketchRule& rule = outputs_->sketch_rule;
  const auto kept_row =
      rule.draw_row(group_->batch.row_number(i), row.weight, std::exp2(row.largest - row.shift) / row.sum);
  if (!kept_row) return;
  const Vector& weights = scorer_->target().weights;
  const T* extra = inputs_->inverse_weights.data();
  const double per_extra = kept_row->per_inverse_weight * weights.size();
  const double flat = kept_row->flat + (extra == nullptr ? per_extra : 0);
  std::array<std::int32_t, kMostChunk + 1> kept;
  for (Index chunk = 0; chunk < scorer_->chunks(); ++chunk) {
    const double factor = share_factor(i, chunk);
    if (factor == 0) continue;
    const auto [first, count] = scorer_->chunk(chunk);
    const std::uint64_t key = mix_key(kept_row->key, chunk);
    const SketchDraw<T> draw{.terms = terms(i) + first,
                             .extra = extra != nullptr ? extra + first : nullptr,
                             .count = count,
                             .flat = static_cast<T>(factor * flat),
                             .slope = static_cast<T>(factor * per_extra),
                             .noise = noise_table<T>() + key % kNoiseStarts,
                             // Half a step off the table's grid, so that no uniform is 0.
                             .turn = (static_cast<T>(key >> 42U) + T{0.25}) * T{0x1p-22}};
    const Index found = scorer_->kernels().draw(draw, kept.data());
    for (Index k = 0; k < found; ++k) {
      const Index j = first + kept[k];
      if (j >= weights.size()) continue;
      // share / min(1, chance)
      const double share =
          std::max(factor * terms(i)[j], 1 / (extra != nullptr ? flat + per_extra * extra[j] : flat));
      sketch.entries.push_back({static_cast<std::int32_t>(j), static_cast<float>(share)});
    }
  }
  sketch.close_row(kept_row->weight);
}

template <class T>
void SoftReducer<T>::average_by_column(Index i) const {
  const Index columns = outputs_->values->cols();
  for (Index k = 0; k < columns; ++k) {
    const T* column = inputs_->values.data() + k * scorer_->padded_targets();
    double sum = 0;
    for (Index chunk = 0; chunk < scorer_->chunks(); ++chunk) {
      const auto [first, count] = scorer_->chunk(chunk);
      const double factor = share_factor(i, chunk);
      if (factor > 0) sum += factor * scorer_->kernels().dot(terms(i) + first, column + first, count);
    }
    outputs_->averages[i * columns + k] =
        inputs_->value_scale.centres[k] + inputs_->value_scale.scales[k] * sum;
  }
}

template <class T>
void SoftReducer<T>::average_by_tiles() {
  const Index columns = outputs_->values->cols();
  const Index padded = inputs_->padded_columns;
  Eigen::Map<Matrix> averages(outputs_->averages, std::ssize(rows_), columns);
  averages.setZero();
  // One row of zeros for the bias, and a tile of products.
  const T* zeros = products_.fill((kTileRows + 1) * padded, 0);
  TileOf<T*> products;
  for (Index r = 0; r < kTileRows; ++r) products[r] = products_.data() + (r + 1) * padded;
  TileOf<T> maxima;
  for (Index chunk = 0; chunk < scorer_->chunks(); ++chunk) {
    const auto [first, count] = scorer_->chunk(chunk);
    for (Index tile = 0; tile < group_->tiles(); ++tile) {
      scorer_->kernels().score_product({.rows = tile_terms(tile, first).data(),
                                        .panels = inputs_->values.data() + first * padded,
                                        .dimension = count,
                                        .count = padded,
                                        .bias = zeros,
                                        .slope = 1,
                                        .scores = products.data(),
                                        .maxima = maxima.data()});
      for (Index r = 0; r < group_->rows_in(tile); ++r) {
        const Index i = tile * kTileRows + r;
        const double factor = share_factor(i, chunk);
        double* __restrict sums = averages.row(i).data();
        for (Index k = 0; factor > 0 && k < columns; ++k) sums[k] += factor * products[r][k];
      }
    }
  }
  for (auto row : averages.rowwise())
    row =
        row.cwiseProduct(inputs_->value_scale.scales.transpose()) + inputs_->value_scale.centres.transpose();
}

template class SoftReducer<float>;
template class SoftReducer<double>;

}  // namespace stot::cpu
