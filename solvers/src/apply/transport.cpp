#include "stot/solvers/transport.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "apply/mover.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {
namespace {

/// Limits a batch's answers, which a large top-k would make far larger than its rows.
constexpr Index kMostAnswersPerBatch = Index{1} << 20;

/// Checked rows of the right dimension, batch by batch.
void stream_checked(Mover& mover, const Source& rows, StreamOptions options, Index answers_per_row,
                    const std::function<void(const Batch&)>& consume) {
  const SourceInfo& info = rows.info();
  const bool are_costs = mover.cost().kind() == Cost::Kind::matrix;
  const Index dimension = are_costs ? mover.destinations().size() : mover.destinations().dimension();
  if (info.dimension != dimension) {
    throw InputError(fmt::format("{} has dimension {}, but the result was solved in dimension {}", info.name,
                                 info.dimension, dimension));
  }
  if (!info.rows) throw InputError(fmt::format("{} is endless; take a range of its rows", info.name));
  options.batch_rows = std::min(default_batch_rows(dimension, mover.destinations().size()),
                                divide_up(kMostAnswersPerBatch, answers_per_row));
  const auto stream = [&](RowRange range) {
    if (range.count == 0) return;
    stream_rows(rows, {&range, 1}, options, mover.runtime(), [&](const Batch& batch) {
      check_batch(batch, rows, mover.cost(), "input");
      consume(batch);
    });
  };
  // The first batch sets up the back end, which may then ask for larger ones.
  const Index head = std::min(options.batch_rows, *info.rows);
  with_threads(mover.runtime().threads, [&] {
    stream({0, head});
    if (head == *info.rows) return;
    options.batch_rows = std::max(head, std::min(mover.preferred_batch_rows(dimension), *info.rows - head));
    stream({head, *info.rows - head});
  });
}

/// What scales the rows' weights to sum to one. Bad weights are left for check_batch() to name.
double normalising_scale(const Source& rows, const Runtime& runtime) {
  const SourceInfo& info = rows.info();
  if (!info.weighted || !info.rows) return 1.0 / std::max<Index>(info.rows.value_or(1), 1);
  double total = 0;
  stream_rows(rows, {.read_points = false}, runtime,
              [&](const Batch& batch) { total += batch.weight_vector().cwiseAbs().sum(); });
  if (total == 0) throw InputError(fmt::format("the weights of {} sum to zero", info.name));
  return std::isfinite(total) ? 1 / total : 1;
}

template <class Whole, class Part>
void place_rows(Whole& whole, const Part& part, Index first_row, Index all_rows) {
  if (part.size() == 0) return;
  if (whole.size() == 0) whole.resize(all_rows, part.cols());
  whole.middleRows(first_row, part.rows()) = part;
}

}  // namespace

Transport::Transport(const Problem& problem, const Result& result, Direction direction,
                     const Runtime& runtime) {
  with_threads(runtime.threads,
               [&] { mover_ = std::make_unique<Mover>(problem, result, direction, runtime); });
}

Transport::Transport(Transport&&) noexcept = default;
Transport& Transport::operator=(Transport&&) noexcept = default;
Transport::~Transport() = default;

Index Transport::destination_count() const { return mover_->destinations().size(); }
Index Transport::dimension() const { return mover_->destinations().dimension(); }

void Transport::stream(const Source& rows, const ApplyRequest& request,
                       const std::function<void(const Applied&)>& consume) {
  mover_->prepare(request);
  const Runtime& runtime = mover_->runtime();
  const std::uint64_t key = stream_key(runtime.seed, "sampled destinations");
  const StreamOptions options{.weight_scale = request.top_k > 0 ? normalising_scale(rows, runtime) : 1};
  const Index answers_per_row = 1 + std::min(request.top_k, destination_count()) +
                                (request.values != nullptr ? request.values->cols() : 0);
  stream_checked(*mover_, rows, options, answers_per_row, [&](const Batch& batch) {
    Vector uniforms(request.sample ? batch.size : 0);
    for (Index i = 0; i < uniforms.size(); ++i)
      uniforms[i] = to_unit_interval(mix_key(key, batch.row_number(i)));
    consume(mover_->answer(batch, uniforms));
  });
}

Applied Transport::apply(const Source& rows, const ApplyRequest& request) {
  Applied all{.rows = rows.info().rows.value_or(0)};
  stream(rows, request, [&](const Applied& part) {
    place_rows(all.assigned, part.assigned, part.first_row, all.rows);
    place_rows(all.mapped, part.mapped, part.first_row, all.rows);
    place_rows(all.top, part.top, part.first_row, all.rows);
    place_rows(all.top_mass, part.top_mass, part.first_row, all.rows);
    place_rows(all.sampled, part.sampled, part.first_row, all.rows);
  });
  return all;
}

SparsePlan Transport::plan(const Source& rows, Index top_k) {
  if (top_k < 1) throw InputError(fmt::format("top-k must be positive, not {}", top_k));
  std::vector<std::tuple<Index, Index, double>> entries;
  stream(rows, {.top_k = top_k}, [&](const Applied& part) {
    for (Index i = 0; i < part.rows; ++i) {
      const Index first = std::ssize(entries);
      for (Index k = 0; k < part.top.cols(); ++k) {
        if (part.top_mass(i, k) > 0)
          entries.emplace_back(part.first_row + i, part.top(i, k), part.top_mass(i, k));
      }
      std::sort(entries.begin() + first, entries.end());
    }
  });
  const Index count = std::ssize(entries);
  SparsePlan plan{.row = IndexVector(count), .col = IndexVector(count), .mass = Vector(count)};
  for (Index k = 0; k < count; ++k) std::tie(plan.row[k], plan.col[k], plan.mass[k]) = entries[k];
  return plan;
}

Pairs Transport::pairs(const Source& rows, Index count) {
  constexpr Index kBytesPerPair = 64;
  constexpr Index kMostPairs = Index{1} << 40;
  if (count < 1 || count > kMostPairs) throw InputError(fmt::format("cannot draw {} pairs", count));
  MemoryBudget(mover_->runtime().memory).require(count * kBytesPerPair, "the pairs");
  mover_->prepare({.sample = true});
  double total = 0;
  stream_checked(*mover_, rows, {}, 1, [&](const Batch& batch) {
    for (const double mass : mover_->row_masses(batch)) total += mass;
  });
  if (!(total > 0)) throw InputError(fmt::format("{} has no mass to draw pairs from", rows.info().name));

  // Each draw is a place in the cumulated masses, so one more reading finds all their rows.
  Random random(stream_key(mover_->runtime().seed, "sampled pairs"));
  std::vector<std::pair<double, Index>> places(count);
  for (Index draw = 0; draw < count; ++draw) places[draw] = {random.uniform() * total, draw};
  std::sort(places.begin(), places.end());

  Pairs pairs{.row = IndexVector(count), .destination = IndexVector(count)};
  Index done = 0;
  std::vector<Index> chosen;
  const auto draw_for_chosen = [&](const Batch& batch) {
    if (chosen.empty()) return;
    Vector uniforms(chosen.size());
    for (double& uniform : uniforms) uniform = random.uniform();
    const IndexVector drawn = mover_->answer(GatheredRows(batch, chosen).batch(), uniforms).sampled;
    for (Index k = 0; k < drawn.size(); ++k, ++done) {
      pairs.row[places[done].second] = batch.row_number(chosen[k]);
      pairs.destination[places[done].second] = drawn[k];
    }
    chosen.clear();
  };
  double cumulated = 0;
  const Index most_chosen = default_batch_rows(rows.info().dimension);
  const auto draw_for_batch = [&](const Batch& batch) {
    const Vector masses = mover_->row_masses(batch);
    for (Index i = 0; i < batch.size; ++i) {
      cumulated += masses[i];
      for (Index next = done + std::ssize(chosen); next < count && places[next].first < cumulated; ++next) {
        chosen.push_back(i);
        if (std::ssize(chosen) == most_chosen) draw_for_chosen(batch);
      }
    }
    draw_for_chosen(batch);
  };
  // A place that rounding leaves beyond the last row wraps around.
  while (done < count) stream_checked(*mover_, rows, {}, 1, draw_for_batch);
  return pairs;
}

}  // namespace stot
