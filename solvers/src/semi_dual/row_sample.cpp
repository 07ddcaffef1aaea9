#include "semi_dual/row_sample.h"

#include <algorithm>

#include "stot/core/communicator.h"
#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {
namespace {

/// Ascending numbers in [0, 1).
std::vector<double> sorted_positions(Index count, Draws draws, std::uint64_t key) {
  std::vector<double> positions(count);
  const auto uniform = [&](Index i) { return to_unit_interval(mix_key(key, i)); };
  if (draws == Draws::stratified) {
    for (Index i = 0; i < count; ++i) positions[i] = (i + uniform(i)) / count;
    return positions;
  }
  // The gaps between sorted uniform numbers are exponential, up to their sum.
  double sum = 0;
  for (Index i = 0; i < count; ++i) positions[i] = sum -= std::log(1 - uniform(i));
  sum -= std::log(1 - uniform(count));
  for (double& position : positions) position /= sum;
  return positions;
}

/// The rows in whose weight the positions fall.
std::vector<RowRange> rows_by_weight(const CheckedSource& source, std::span<const double> positions,
                                     const Runtime& runtime) {
  // A position may have been rounded up to 1.
  const auto reach = [&](double weight) {
    return weight < 1 ? std::ranges::lower_bound(positions, weight) : positions.end();
  };
  positions = {reach(source.weight_before), reach(source.weight_through)};
  std::vector<RowRange> drawn;
  drawn.reserve(positions.size());
  double cumulated = source.weight_before;
  const RowRange own = source.own_rows();
  Index last_with_weight = own.first;
  const StreamOptions weights_only{.batch_rows = default_batch_rows(0),
                                   .weight_scale = 1 / source.survey.total_weight,
                                   .read_points = false};
  stream_rows(*source.source, {&own, 1}, weights_only, runtime, [&](const Batch& batch) {
    for (Index i = 0; i < batch.size; ++i) {
      cumulated += batch.weights[i];
      if (batch.weights[i] > 0) last_with_weight = batch.row_number(i);
      while (drawn.size() < positions.size() && positions[drawn.size()] < cumulated)
        drawn.push_back({last_with_weight, 1});
    }
  });
  drawn.resize(positions.size(), {last_with_weight, 1});
  return drawn;
}

std::vector<RowRange> rows_by_number(const CheckedSource& source, std::span<const double> positions) {
  const Index rows = source.survey.rows;
  const RowRange own = source.own_rows();
  std::vector<RowRange> drawn;
  for (const double position : positions) {
    const Index row = std::min(rows - 1, static_cast<Index>(position * rows));
    if (row >= own.first && row < own.first + own.count) drawn.push_back({row, 1});
  }
  return drawn;
}

}  // namespace

std::vector<RowRange> draw_rows(const CheckedSource& source, Index count, Draws draws, std::uint64_t key,
                                const Runtime& runtime) {
  const std::vector<double> positions = sorted_positions(count, draws, key);
  std::vector<RowRange> drawn = source.source->info().weighted ? rows_by_weight(source, positions, runtime)
                                                               : rows_by_number(source, positions);
  if (drawn.empty()) drawn.emplace_back();
  return drawn;
}

std::vector<RowRange> deal_rows(Index rows, Index blocks, Index block, std::uint64_t key) {
  constexpr Index kStripesPerBlock = 256;
  const Index stripes = std::min(rows, blocks * kStripesPerBlock);
  const auto start = [&](Index stripe) {
    return rows / stripes * stripe + rows % stripes * stripe / stripes;
  };
  std::vector<RowRange> dealt;
  for (Index round = 0; round * blocks < stripes; ++round) {
    const Index stripe = round * blocks + (block + blocks - mix_key(key, round) % blocks) % blocks;
    if (stripe < stripes) dealt.push_back({start(stripe), start(stripe + 1) - start(stripe)});
  }
  return dealt;
}

std::vector<RowRange> own_ranges(const CheckedSource& source, std::span<const RowRange> ranges) {
  const bool endless = !source.source->info().rows;
  const RowRange rows = source.own_rows();
  std::vector<RowRange> own;
  for (const RowRange& range : ranges) {
    if (endless) {
      const RowRange part = source.ranks().share(range.count);
      own.push_back({range.first + part.first, part.count});
      continue;
    }
    const Index first = std::max(range.first, rows.first);
    const Index end = std::min(range.first + range.count, rows.first + rows.count);
    if (first < end) own.push_back({first, end - first});
  }
  return own;
}

RowSample sample_own_rows(const CheckedSource& source, Index count, std::uint64_t key,
                          const Runtime& runtime) {
  const SourceInfo& info = source.source->info();
  const bool drawn = info.rows && count < *info.rows;
  const RowRange first_rows{0, std::min(count, info.rows.value_or(count))};
  const std::vector<RowRange> ranges = drawn ? draw_rows(source, count, Draws::stratified, key, runtime)
                                             : own_ranges(source, {&first_rows, 1});
  Index size = 0;
  for (const RowRange& range : ranges) size += range.count;
  RowSample sample{{Matrix(size, info.dimension), Vector(size)}};
  stream_rows(*source.source, ranges, {}, runtime, [&](const Batch& batch) {
    const Index filled = std::ssize(sample.rows);
    std::copy_n(batch.points, batch.size * batch.dimension,
                sample.measure.points.data() + filled * batch.dimension);
    std::copy_n(batch.weights, batch.size, sample.measure.weights.data() + filled);
    for (Index i = 0; i < batch.size; ++i) sample.rows.push_back(batch.row_number(i));
  });
  if (drawn) sample.measure.weights.setOnes();
  sample.measure.weights /= source.ranks().sum(sample.measure.weights.sum());
  return sample;
}

RowSample gather_sample(RowSample own, Communicator& ranks) {
  if (ranks.size() == 1) return own;
  const Measure& part = own.measure;
  const std::vector<double> points = ranks.gather(std::span(part.points.data(), part.points.size()));
  const std::vector<double> weights = ranks.gather(std::span(part.weights.data(), part.size()));
  const std::vector<double> rows = ranks.gather(std::vector<double>(own.rows.begin(), own.rows.end()));
  const Index size = std::ssize(rows);
  return {{Eigen::Map<const Matrix>(points.data(), size, part.dimension()),
           Eigen::Map<const Vector>(weights.data(), size)},
          {rows.begin(), rows.end()}};
}

RowSample sample_rows(const CheckedSource& source, Index count, std::uint64_t key, const Runtime& runtime) {
  return gather_sample(sample_own_rows(source, count, key, runtime), source.ranks());
}

}  // namespace stot
