#include "cpu/engine.h"

#include "hard_sweep.h"

namespace stot::cpu {

Index most_tasks(Index targets) { return std::clamp<Index>((Index{1} << 22) / targets, 16, 64); }

template <class T>
Index Engine<T>::task_rows(Index batch_rows) const {
  // Enough work to hide the hand-over, and few enough rows that float32 sums stay accurate.
  constexpr Index kLeastWork = Index{1} << 22;
  constexpr Index kLeastRows = 24;
  constexpr Index kMostRows = 1536;
  const Index least = std::max(kLeastRows, kLeastWork / (scorer_.pair_work() * scorer_.padded_targets()));
  const Index even_share = divide_up(batch_rows, most_tasks(scorer_.padded_targets()));
  // Whole groups use the cache best, unless that leaves too few tasks.
  const Index whole_group = std::min(scorer_.group_rows(), divide_up(batch_rows, 8));
  return round_up(std::min(std::max({least, even_share, whole_group}), kMostRows), kTileRows);
}

template <class T>
template <class Reduce>
void Engine<T>::for_each_group(const Batch& batch, RowRange rows, Reduce reduce) {
  Worker& worker = workers_.local();
  const Index most = scorer_.remembers_all() ? kTileRows : scorer_.group_rows();
  const Index group_rows = round_up(divide_up(rows.count, divide_up(rows.count, most)), kTileRows);
  const Index end = rows.first + rows.count;
  for (Index first = rows.first; first < end; first += group_rows) {
    scorer_.load(batch.slice({first, std::min(group_rows, end - first)}), worker.group);
    reduce(worker, first);
  }
}

template <class T>
template <class Reduce>
void Engine<T>::for_each_group_in_parallel(const Batch& batch, Reduce reduce) {
  const Index rows = task_rows(batch.size);
  parallel_for(divide_up(batch.size, rows), [&](Index task) {
    for_each_group(batch, {task * rows, std::min(rows, batch.size - task * rows)}, reduce);
  });
}

template <class T>
void Engine<T>::sweep(const Batch& batch, const Sweep& outputs) {
  if (scorer_.epsilon() > 0) return soft_sweep(batch, outputs);
  hard_sweep(batch, outputs);
}

template <class T>
void Engine<T>::soft_sweep(const Batch& batch, const Sweep& outputs) {
  inputs_.prepare(scorer_, outputs);
  const Index padded = scorer_.padded_targets();
  const Index rows = task_rows(batch.size);
  const Index wave_rows = rows * most_tasks(padded);
  for (Index wave = 0; wave < batch.size; wave += wave_rows) {
    const Index tasks = divide_up(std::min(wave_rows, batch.size - wave), rows);
    if (std::ssize(sums_) < tasks) sums_.resize(tasks);
    parallel_for(tasks, [&](Index task) {
      TaskSums<T>& sums = sums_[task];
      sums.scale = 0;
      sums.has_squares = outputs.squared_mass != nullptr;
      if (outputs.mass != nullptr || sums.has_squares) sums.mass.fill(padded, 0);
      if (sums.has_squares) sums.squared_mass.fill(padded, 0);
      sums.sketch.clear();
      workers_.local().soft.begin_task();
      const Index start = wave + task * rows;
      for_each_group(batch, {start, std::min(rows, batch.size - start)}, [&](Worker& worker, Index first) {
        worker.soft.reduce(scorer_, inputs_, worker.group, outputs.from_row(first, scorer_.target().size()),
                           sums);
      });
      workers_.local().soft.finish_task(sums);
    });
    add_task_sums(tasks, outputs);
  }
  scorer_.mark_remembered(batch);
}

template <class T>
void Engine<T>::add_task_sums(Index tasks, const Sweep& outputs) const {
  const Vector& weights = scorer_.target().weights;
  const auto add = [&](double* totals, Buffer<T> TaskSums<T>::*field, bool squared) {
    if (totals == nullptr) return;
    constexpr Index kPiece = 1024;
    const Index span = round_up((Index{1} << 17) / tasks, kPiece);
    parallel_for(divide_up(weights.size(), span), [&](Index part) {
      for (Index first = part * span; first < std::min(weights.size(), (part + 1) * span); first += kPiece) {
        const Index count = std::min(kPiece, weights.size() - first);
        std::array<double, kPiece> piece;
        std::fill_n(piece.begin(), count, 0);
        for (Index task = 0; task < tasks; ++task) {
          const TaskSums<T>& sums = sums_[task];
          const double scale = squared ? sums.scale * sums.scale : sums.scale;
          scorer_.kernels().add_scaled((sums.*field).data() + first, scale, count, piece.data());
        }
        // Exponentials have a floor, which a target without weight must not collect.
        for (Index j = 0; j < count; ++j) totals[first + j] += weights[first + j] > 0 ? piece[j] : 0;
      }
    });
  };
  add(outputs.mass, &TaskSums<T>::mass, false);
  add(outputs.squared_mass, &TaskSums<T>::squared_mass, true);
  for (Index task = 0; outputs.sketch != nullptr && task < tasks; ++task)
    outputs.sketch->append(sums_[task].sketch);
}

template <class T>
void Engine<T>::hard_sweep(const Batch& batch, const Sweep& out) {
  const Index m = scorer_.target().size();
  sweep_by_ranking(*this, batch, out, m);
  if (out.probe_cost == nullptr) return;
  for_each_group_in_parallel(batch, [&](Worker& worker, Index first) {
    Matrix costs(worker.group.batch.size, m);
    worker.hard.costs(scorer_, worker.group, costs.data());
    for (Index i = 0; i < costs.rows(); ++i)
      out.probe_cost[first + i] = out.probe->dot(costs.row(i).transpose());
  });
}

template <class T>
void Engine<T>::top_k(const Batch& batch, const TopK& outputs) {
  for_each_group_in_parallel(batch, [&](Worker& worker, Index first) {
    worker.hard.top_k(scorer_, worker.group, outputs.from_row(first));
  });
  scorer_.mark_remembered(batch);
}

template <class T>
void Engine<T>::costs(const Batch& batch, double* costs) {
  for_each_group_in_parallel(batch, [&](Worker& worker, Index first) {
    worker.hard.costs(scorer_, worker.group, costs + first * scorer_.target().size());
  });
}

template <class T>
Rounding Engine<T>::rounding() const {
  double longest_row = 0;
  for (const Worker& worker : workers_) longest_row = std::max(longest_row, worker.group.longest);
  return scorer_.rounding(longest_row);
}

template class Engine<float>;
template class Engine<double>;

}  // namespace stot::cpu
