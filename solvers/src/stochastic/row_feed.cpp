#include "stochastic/row_feed.h"

#include <numeric>

#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {

RowFeed::RowFeed(SemiDual& problem) : problem_(problem) {
  constexpr Index kModerateValues = Index{1} << 25;
  constexpr Index kPoolValues = Index{1} << 22;
  const Index row_values = problem.rows().source->info().dimension + 4;
  if (problem.row_count().value_or(0) * row_values <= kModerateValues) return;
  MemoryBudget& memory = problem.task().memory;
  pool_rows_ =
      std::max<Index>(64, std::min(kPoolValues, memory.left() / 2 / Index{sizeof(double)}) / row_values);
  memory.require(pool_rows_ * row_values * Index{sizeof(double)}, "a pool of rows");
}

const CheckedSource& RowFeed::pool(Index generation) {
  if (pool_rows_ == 0) return problem_.rows();
  if (generation != generation_) {
    pool_ = {};
    Measure sample =
        sample_rows(problem_.rows(), pool_rows_, problem_.key("pool", generation), problem_.runtime())
            .measure;
    pool_ = {make_source(std::move(sample.points)),
             {.rows = pool_rows_, .total_weight = static_cast<double>(pool_rows_)},
             problem_.rows().shared_by};
    generation_ = generation;
  }
  return pool_;
}

RowSet RowFeed::rows(Index position, Index count) {
  const std::uint64_t key = problem_.key("feed", position);
  if (!problem_.row_count()) {
    ranges_ = {{position, count}};
    return {.ranges = ranges_};
  }
  const Index n = *problem_.row_count();
  if (count >= n) return {};
  if (pool_rows_ == 0 || position + count <= pool_rows_) {
    ranges_ = draw_rows(pool(0), count, Draws::stratified, key, problem_.runtime());
    return {.source = &pool(0), .ranges = ranges_, .equal_weights = true};
  }
  // One run from each stratum of the file. A run that passes its stratum's end goes on at its start.
  constexpr Index kRuns = 64;
  const Index runs = std::min(kRuns, count);
  ranges_.clear();
  for (Index run = 0; run < runs; ++run) {
    const Index first = n * run / runs;
    const Index size = n * (run + 1) / runs - first;
    const Index length = std::min(size, count * (run + 1) / runs - count * run / runs);
    const auto offset = static_cast<Index>(mix_key(key, run) % size);
    ranges_.push_back({first, std::max<Index>(0, offset + length - size)});
    ranges_.push_back({first + offset, std::min(length, size - offset)});
  }
  return {.ranges = ranges_};
}

Measure RowFeed::independent_rows(Index block, Index count) {
  const bool endless = !problem_.row_count();
  const CheckedSource& source =
      endless ? problem_.rows() : pool(pool_rows_ > 0 ? block * count / pool_rows_ : 0);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  ranges_ = {{block * count, count}};
  if (!endless) {
    ranges_ =
        draw_rows(source, count, Draws::independent, problem_.key("independent", block), problem_.runtime());
    Random(problem_.key("order"), block).shuffle(order);
  }
  Measure rows{Matrix(count, source.source->info().dimension), Vector::Ones(count)};
  Index filled = 0;
  stream_rows(*source.source, ranges_, {}, problem_.runtime(), [&](const Batch& batch) {
    if (endless) check_batch(batch, *source.source, problem_.task().problem.cost, "source");
    for (Index i = 0; i < batch.size; ++i) rows.points.row(order[filled++]) = batch.point_matrix().row(i);
  });
  return rows;
}

}  // namespace stot
