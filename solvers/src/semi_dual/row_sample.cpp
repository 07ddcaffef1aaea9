#include "semi_dual/row_sample.h"

#include <algorithm>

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

}  // namespace

std::vector<RowRange> draw_rows(const CheckedSource& source, Index count, Draws draws, std::uint64_t key,
                                const Runtime& runtime) {
  const std::vector<double> positions = sorted_positions(count, draws, key);
  const Index rows = source.survey.rows;
  std::vector<RowRange> drawn;
  drawn.reserve(count);
  if (!source.source->info().weighted) {
    for (const double position : positions)
      drawn.push_back({std::min(rows - 1, static_cast<Index>(position * rows)), 1});
    return drawn;
  }
  double cumulated = 0;
  Index last_with_weight = 0;
  const StreamOptions weights_only{.batch_rows = default_batch_rows(0),
                                   .weight_scale = 1 / source.survey.total_weight,
                                   .read_points = false};
  stream_rows(*source.source, weights_only, runtime, [&](const Batch& batch) {
    for (Index i = 0; i < batch.size; ++i) {
      cumulated += batch.weights[i];
      if (batch.weights[i] > 0) last_with_weight = batch.row_number(i);
      while (std::ssize(drawn) < count && positions[drawn.size()] < cumulated)
        drawn.push_back({last_with_weight, 1});
    }
  });
  drawn.resize(count, {last_with_weight, 1});
  return drawn;
}

RowSample sample_rows(const CheckedSource& source, Index count, std::uint64_t key, const Runtime& runtime) {
  const SourceInfo& info = source.source->info();
  const bool drawn = info.rows && count < *info.rows;
  count = std::min(count, info.rows.value_or(count));
  const std::vector<RowRange> ranges =
      drawn ? draw_rows(source, count, Draws::stratified, key, runtime) : std::vector<RowRange>{{0, count}};
  RowSample sample{{Matrix(count, info.dimension), Vector(count)}};
  stream_rows(*source.source, ranges, {}, runtime, [&](const Batch& batch) {
    const Index filled = std::ssize(sample.rows);
    std::copy_n(batch.points, batch.size * batch.dimension,
                sample.measure.points.data() + filled * batch.dimension);
    std::copy_n(batch.weights, batch.size, sample.measure.weights.data() + filled);
    for (Index i = 0; i < batch.size; ++i) sample.rows.push_back(batch.row_number(i));
  });
  if (drawn) sample.measure.weights.setOnes();
  sample.measure.weights /= sample.measure.weights.sum();
  return sample;
}

}  // namespace stot
