#include "engine.h"

#include "hard_sweep.h"

namespace stot::gpu {
namespace {

/// More columns of values than this are averaged faster from kept shares.
constexpr Index kMostFusedColumns = Index{2} * kFusedColumns;

/// Few rows cannot fill the card, so their averages are split over the targets, into this many numbers.
constexpr Index kAveragesRoom = Index{1} << 22;

Index value_columns(const Sweep& out) { return out.averages != nullptr ? out.values->cols() : 0; }

bool needs_shares(const Sweep& out) {
  return out.shares != nullptr || out.drawn != nullptr || value_columns(out) > kMostFusedColumns;
}

bool needs_targets(const Sweep& out) {
  return out.mass != nullptr || out.squared_mass != nullptr || out.sketch != nullptr;
}

void add_from_card(const Array<double>& sums, Index count, double* totals) {
  if (totals == nullptr) return;
  download_items(sums.data(), count, sizeof(double), [&](Count first, Count some, const void* block) {
    Vector::Map(totals + first, some) += Vector::Map(static_cast<const double*>(block), some);
  });
}

}  // namespace

template <class T>
Engine<T>::Engine(const Measure& target, const Cost& cost, const Vector& row_centre,
                  const std::function<void()>& poll)
    : target_(target),
      cost_(cost),
      poll_(poll),
      frame_(target, cost, row_centre, sizeof(T) == 4 ? Precision::float32 : Precision::float64),
      padded_(round_up(target.size(), kPadding)),
      loader_(target, cost, frame_),
      tiles_(cost, frame_, target.size()),
      target_offsets_(Vector::Zero(target.size())),
      bias_(padded_, kExcluded<T>) {
  card_bias_.zeros(padded_);
  zeros_.zeros(padded_);
  if (cost.kind() != Cost::Kind::built_in) return;
  Array<T> coordinates;
  Placed<T> placed = loader_.load_target(coordinates);
  tiles_.set_target(placed);
  longest_target_ = placed.longest();
  target_offsets_ = std::move(placed.offsets);
}

template <class T>
void Engine<T>::set_potential(const Vector& potential, double epsilon) {
  scale_.set(potential, epsilon, target_.weights, target_offsets_, frame_.unit(), bias_.data());
  card_bias_.upload(bias_.data(), padded_);
}

template <class T>
Rounding Engine<T>::rounding() const {
  return scale_.rounding(cost_, frame_, frame_.largest_cost(longest_row_, longest_target_),
                         tiles_.cost_roundings(), tiles_.sum_roundings());
}

template <class T>
void Engine<T>::for_each_piece(const Batch& batch, bool keep, Index bytes_per_row,
                               const std::function<void(Index)>& start,
                               const std::function<void(Index)>& finish) {
  constexpr Index kMostOutputBytes = Index{256} << 20;
  const Index most = std::min(tiles_.most_rows(keep), divide_up(kMostOutputBytes, bytes_per_row));
  const auto piece_at = [&](Index first) {
    const Index left = batch.size - first;
    const Index even = round_up(divide_up(left, divide_up(left, std::min(most, most_rows_))), kPadding);
    return batch.slice({first, std::min(even, left)});
  };
  const Piece<T>* next = nullptr;
  for (Index first = 0; first < batch.size;) {
    if (poll_) poll_();
    const Index count = piece_at(first).size;
    try {
      piece_ = next != nullptr ? next : &loader_.load(piece_at(first));
      longest_row_ = std::max(longest_row_, piece_->longest());
      tiles_.set_rows(*piece_, keep);
      start(first);
      next = first + count < batch.size ? &loader_.load(piece_at(first + count)) : nullptr;
      finish(first);
      wait_for_card();
      first += count;
    } catch (const OutOfCardMemory&) {
      wait_for_card();
      if (count <= kPadding) throw;
      most_rows_ = round_up(count / 2, kPadding);
      next = nullptr;
      scratch_ = {};
      loader_.release();
      tiles_.release();
      sketcher_.release();
    } catch (...) {
      wait_for_card();
      throw;
    }
  }
}

template <class T>
RowScale Engine<T>::row_scale() const {
  return {static_cast<int>(rows()), piece_->card_offsets, scale_.centre(), scale_.cost_per_score()};
}

template <class T>
TileJob<T> Engine<T>::row_job() const {
  TileJob<T> job{.slope = -scale_.slope()};
  std::ranges::fill(job.planes, zeros_.data());
  job.planes[0] = card_bias_.data();
  return job;
}

template <class T>
KeptRows<T> Engine<T>::kept_rows() const {
  return {tiles_.kept(), static_cast<int>(rows()), static_cast<int>(padded_), -scale_.slope(),
          card_bias_.data()};
}

template <class T>
void Engine<T>::download_kept(const std::function<void(Index, const T*)>& take) const {
  download_items(
      tiles_.kept(), rows(), padded_ * sizeof(T), [&](Count first, Count count, const void* block) {
        parallel_for(count, [&](Index i) { take(first + i, static_cast<const T*>(block) + i * padded_); });
      });
}

template <class T>
void Engine<T>::sweep(const Batch& batch, const Sweep& outputs) {
  if (scale_.epsilon() > 0) return soft_sweep(batch, outputs, outputs.favourite != nullptr);
  sweep_by_ranking(*this, batch, outputs, target_.size());
  if (outputs.probe_cost != nullptr)
    soft_sweep(batch, {.probe = outputs.probe, .probe_cost = outputs.probe_cost}, false);
}

template <class T>
void Engine<T>::soft_sweep(const Batch& batch, const Sweep& out, bool favourites) {
  const Index m = target_.size();
  send_inputs(out);
  const bool keep = needs_shares(out) || (needs_targets(out) && tiles_.prefers_keeping());
  for_each_piece(
      batch, keep, (value_columns(out) + 1) * Index{sizeof(double)},
      [&](Index first) {
        if (favourites) start_ranking({});
        start_rows(out.from_row(first, m));
        if (needs_targets(out)) start_targets(out);
      },
      [&](Index first) {
        const Sweep part = out.from_row(first, m);
        scratch_.targets.download(part.favourite, rows());
        for (Index i = 0; favourites && i < rows(); ++i)
          part.favourite[i] = std::max<Index>(part.favourite[i], 0);
        if (needs_targets(out)) finish_targets(out);
        if (needs_shares(out)) finish_shares(part);
        finish_rows(part);
      });
  add_from_card(mass_, m, out.mass);
  add_from_card(squared_mass_, m, out.squared_mass);
}

template <class T>
void Engine<T>::send_inputs(const Sweep& out) {
  const Index m = target_.size();
  if (out.mass != nullptr) mass_.zeros(m);
  if (out.squared_mass != nullptr) squared_mass_.zeros(m);
  if (out.probe_cost != nullptr) {
    std::vector<T> probe(padded_);
    probe_bias_ = 0;
    for (Index j = 0; j < m; ++j) {
      probe[j] = static_cast<T>((*out.probe)[j]);
      if (probe[j] != 0) probe_bias_ += (*out.probe)[j] * scale_.rounded_bias(target_offsets_[j], bias_[j]);
    }
    probe_.upload(probe.data(), padded_);
  }
  if (const Index columns = value_columns(out); columns > 0) {
    value_scale_ = cpu::ValueScale(*out.values, target_.weights, precision());
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> values(padded_, columns);
    values.bottomRows(padded_ - m).setZero();
    parallel_for(divide_up(m, kPadding), [&](Index part) {
      for (Index j = part * kPadding; j < std::min(m, (part + 1) * kPadding); ++j) {
        values.row(j) = (out.values->row(j) - value_scale_.centres.transpose())
                            .cwiseQuotient(value_scale_.scales.transpose())
                            .template cast<T>();
      }
    });
    values_.upload(values.data(), values.size());
  }
}

// Whatever may run out of memory comes before anything is added to the caller's sums, so a piece can be
// redone.
template <class T>
void Engine<T>::start_rows(const Sweep& out) {
  const Index columns = value_columns(out);
  const Index fused = columns <= kMostFusedColumns ? columns : 0;
  SoftRows<T> soft{.sums = scratch_.sums.reserve(rows()),
                   .transform = scratch_.transform.reserve(rows()),
                   .entropy = scratch_.entropy.reserve(rows()),
                   .probe_cost = out.probe_cost != nullptr ? scratch_.probe_cost.reserve(rows()) : nullptr,
                   .probe_bias = probe_bias_,
                   .stride = static_cast<int>(columns)};
  scratch_.averages.reserve(fused == columns ? rows() * columns : std::max(rows() * columns, kAveragesRoom));
  if (out.drawn != nullptr) {
    scratch_.per_row.upload(out.uniforms, rows());
    scratch_.targets.reserve(rows());
  }
  for (Index first = 0; first == 0 || first < fused; first += kFusedColumns) {
    TileJob<T> job = row_job();
    if (out.probe_cost != nullptr) job.planes[1] = probe_.data();
    soft.columns = static_cast<int>(std::min<Index>(kFusedColumns, fused - first));
    soft.averages = scratch_.averages.data() + first;
    for (int c = 0; c < soft.columns; ++c) job.planes[2 + c] = values_.data() + (first + c) * padded_;
    const Reducer reducer = fused > 0 || out.probe_cost != nullptr ? Reducer::averages : Reducer::soft;
    finish_soft(tiles_.reduce(reducer, job), row_scale(), soft);
  }
}

template <class T>
void Engine<T>::finish_rows(const Sweep& out) {
  scratch_.transform.download(out.transform, rows());
  scratch_.entropy.download(out.entropy, rows());
  scratch_.probe_cost.download(out.probe_cost, rows());
  const Index columns = value_columns(out);
  if (columns == 0) return;
  scratch_.averages.download(out.averages, rows() * columns);
  for (auto row : Matrix::Map(out.averages, rows(), columns).rowwise())
    row = row.cwiseProduct(value_scale_.scales.transpose()) + value_scale_.centres.transpose();
}

template <class T>
void Engine<T>::finish_shares(const Sweep& out) {
  const Index m = target_.size();
  turn_into_shares(kept_rows(), scratch_.sums.data());
  if (const Index columns = value_columns(out); columns > kMostFusedColumns) {
    constexpr Index kMostParts = 64;
    const Index parts =
        std::clamp<Index>(std::min(kAveragesRoom / (rows() * columns), padded_ / kPadding), 1, kMostParts);
    average_values(kept_rows(), values_.data(), static_cast<int>(columns), static_cast<int>(parts),
                   scratch_.averages.data());
  }
  if (out.drawn != nullptr) draw_targets(kept_rows(), scratch_.per_row.data(), scratch_.targets.data());
  scratch_.targets.download(out.drawn, rows());
  if (out.shares != nullptr)
    download_kept([&](Index i, const T* shares) { std::copy_n(shares, m, out.shares + i * m); });
}

template <class T>
Partials Engine<T>::reduce_by_target(Reducer reducer) {
  if (reducer == Reducer::sketch)
    queues_ = sketcher_.open(row_planes_, piece_->batch.row_number(0), target_.weights);
  TileJob<T> job{.slope = -scale_.slope(), .owner_bias = card_bias_.data(), .queues = queues_};
  for (int plane = 0; plane < 4; ++plane)
    job.planes[plane] = row_planes_.planes + Count{plane} * row_planes_.padded;
  return tiles_.reduce(reducer, job);
}

template <class T>
void Engine<T>::start_targets(const Sweep& out) {
  const Index padded_rows = round_up(rows(), kPadding);
  row_planes_ = {.rows = static_cast<int>(rows()),
                 .padded = static_cast<int>(padded_rows),
                 .sums = scratch_.sums.data(),
                 .transform = scratch_.transform.data(),
                 .weights = piece_->card_weights,
                 .softness = out.softness,
                 .heaviest = scratch_.heaviest.reserve(1),
                 .planes = scratch_.planes.reserve(4 * padded_rows),
                 .sketch_weights = out.sketch != nullptr ? scratch_.sketch_weights.reserve(rows()) : nullptr,
                 .rule = out.sketch_rule,
                 .numbers = piece_->card_numbers,
                 .first_row = piece_->batch.first_row,
                 .targets = static_cast<int>(target_.size())};
  write_row_planes(row_planes_);
  const Reducer plain = out.squared_mass != nullptr ? Reducer::squared_mass : Reducer::mass;
  mass_partials_ = reduce_by_target(out.sketch != nullptr ? Reducer::sketch : plain);
}

template <class T>
void Engine<T>::finish_targets(const Sweep& out) {
  if (out.sketch != nullptr) {
    while (!sketcher_.collect(queues_, row_planes_, *out.sketch))
      mass_partials_ = reduce_by_target(Reducer::sketch);
    if (out.squared_mass != nullptr) mass_partials_ = reduce_by_target(Reducer::squared_mass);
  }
  add_mass<T>(mass_partials_, row_planes_.targets, row_planes_.heaviest,
              out.mass != nullptr ? mass_.data() : nullptr,
              out.squared_mass != nullptr ? squared_mass_.data() : nullptr);
}

template <class T>
void Engine<T>::start_ranking(const TopK& out) {
  const Ranking ranking{static_cast<int>(out.k),
                        out.ceilings != nullptr ? scratch_.per_row.upload(out.ceilings, rows()) : nullptr,
                        scratch_.targets.reserve(rows() * out.k),
                        scratch_.reduced_costs.reserve(rows() * out.k)};
  const Partials best = tiles_.reduce(Reducer::best, row_job());
  if (out.k == 1) return finish_best<T>(best, row_scale(), ranking);
  rank_kept(kept_rows(), row_scale(), ranking);
}

template <class T>
void Engine<T>::top_k(const Batch& batch, const TopK& outputs) {
  for_each_piece(
      batch, outputs.k > 1, outputs.k * Index{sizeof(Index) + sizeof(double)},
      [&](Index first) { start_ranking(outputs.from_row(first)); },
      [&](Index first) {
        const TopK part = outputs.from_row(first);
        scratch_.targets.download(part.targets, rows() * part.k);
        scratch_.reduced_costs.download(part.reduced_costs, rows() * part.k);
      });
}

template <class T>
void Engine<T>::costs(const Batch& batch, double* costs) {
  const Index m = target_.size();
  for_each_piece(
      batch, true, 1, [&](Index /*first*/) { tiles_.reduce(Reducer::best, row_job()); },
      [&](Index first) {
        download_kept([&](Index i, const T* kept) {
          double* row = costs + (first + i) * m;
          for (Index j = 0; j < m; ++j)
            row[j] = piece_->offsets[i] + target_offsets_[j] + frame_.unit() * kept[j];
        });
      });
}

template class Engine<float>;
template class Engine<double>;

}  // namespace stot::gpu
