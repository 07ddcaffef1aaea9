#include "exact/warm_start.h"

#include <algorithm>
#include <unordered_map>

#include "entropic/entropic_method.h"
#include "stot/core/backend.h"
#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot::exact {
namespace {

constexpr double kEpsilonPerSwap = 0.002;
constexpr double kRoughError = 0.01;
constexpr double kMostPasses = 60;
constexpr double kMostSharpeningPasses = 15;
constexpr double kDrawnPerLine = 4;

/// In low dimension, a large cloud has so many near neighbours that epsilon must shrink with it, or it leaves
/// most of the choice among them to the simplex.
double sharpening(const Task& task) {
  constexpr Index kMostDimension = 3;
  constexpr double kPoints = 2000;
  constexpr double kSharpest = 0.01;
  if (task.problem.cost.kind() != Cost::Kind::built_in ||
      task.target.source->info().dimension > kMostDimension)
    return 1;
  return std::clamp(kPoints / std::min(task.source.survey.rows, task.target.survey.rows), kSharpest, 1.0);
}

/// The median gain or loss from swapping the partners of two random pairs. Unlike the mean cost, it is
/// blind to outliers and to constants added to a line's costs.
double typical_swap(const Support& support, Pricer& pricer, std::uint64_t seed) {
  constexpr Index kSwaps = 255;
  Random random(stream_key(seed, "swaps"));
  BySide<std::vector<Index>> drawn;
  for (const Side side : {kRows, kColumns}) {
    for (Index k = 0; k < 2 * kSwaps; ++k)
      drawn[side].push_back(random.below(std::ssize(support.heavy[side])));
  }
  std::vector<Shipment> corners;
  for (Index k = 0; k < 4 * kSwaps; ++k) {
    // The mass holds the corner's place while the corners are sorted by row.
    corners.push_back({Arc::between(kRows, drawn[kRows][k / 2], drawn[kColumns][k / 4 * 2 + k % 2], 0),
                       static_cast<double>(k)});
  }
  sort_by_row(corners);
  pricer.fill_costs(corners);
  std::vector<double> swaps(kSwaps, 0);
  for (const auto& [arc, place] : corners) {
    const auto k = static_cast<Index>(place);
    swaps[k / 4] += k % 4 == 0 || k % 4 == 3 ? arc.cost : -arc.cost;
  }
  for (double& swap : swaps) swap = std::abs(swap);
  std::erase(swaps, 0.0);
  return swaps.empty() ? 0 : median(swaps);
}

/// A few arcs per line, drawn from the entropic plan. The cheapest arcs alone would not do: lines that are
/// nearly alike all have the same ones.
std::vector<Shipment> draw_arcs(Task& task, const Support& support, const Vector& potential, double epsilon) {
  const Runtime& runtime = task.options.runtime;
  const Measure target = load_measure(task.target, runtime);
  const std::unique_ptr<Backend> backend =
      make_backend(runtime.device, target, task.problem.cost, task.source.survey.mean);
  backend->set_poll([&task] { task.meter.poll(); });
  backend->set_precision(Precision::float32);
  backend->set_potential(potential, epsilon);
  if (backend->rounding().usual > epsilon) {
    backend->set_precision(Precision::float64);
    backend->set_potential(potential, epsilon);
  }
  const auto place_of = [&](Side side, Index line) {
    const auto found = std::lower_bound(support.heavy[side].begin(), support.heavy[side].end(), line);
    return found != support.heavy[side].end() && *found == line ? found - support.heavy[side].begin() : -1;
  };
  std::vector<Shipment> drawn;
  const Source& source = *task.source.source;
  const StreamOptions stream{
      .batch_rows = std::max(default_batch_rows(source.info().dimension, target.size()),
                             std::min(backend->preferred_batch_rows(), task.source.survey.rows)),
      .weight_scale = 1 / support.totals[kRows]};
  stream_rows(source, stream, runtime, [&](Batch batch) {
    task.meter.poll();
    // A sketch does not number its rows. The last bits of their weights tell them apart.
    const Vector tagged = batch.weight_vector().cwiseProduct(Vector::LinSpaced(batch.size, 1, 1 + 1e-6));
    batch.weights = tagged.data();
    Sketch sketch;
    backend->sweep(batch,
                   {.sketch = &sketch,
                    .sketch_rule = {.density = kDrawnPerLine, .key = stream_key(runtime.seed, "arcs")}});
    std::unordered_map<double, Index> row_with;
    for (Index i = 0; i < batch.size; ++i) row_with[tagged[i]] = batch.row_number(i);
    for (Index row = 0, next = 0; row < std::ssize(sketch.row_ends); ++row) {
      const Index from = place_of(kRows, row_with[sketch.row_weights[row]]);
      for (; next < sketch.row_ends[row]; ++next) {
        const Index to = place_of(kColumns, sketch.entries[next].target);
        if (from >= 0 && to >= 0) drawn.push_back({Arc::between(kRows, from, to, 0), 0});
      }
    }
  });
  return drawn;
}

}  // namespace

WarmStart::WarmStart(Task& task, const Support& support, Pricer& pricer)
    : task_(task),
      support_(support),
      pricer_(pricer),
      finished_(pricer.stored() != nullptr),
      potential_(Vector::Zero(support.weights[kColumns].size())) {}

void WarmStart::prepare_newton() {
  problem_ = task_.problem;
  problem_.epsilon = epsilon_;
  const Index rows = task_.source.survey.rows;
  const Index columns = task_.target.survey.rows;
  // With much more, it would store the costs, and exact transport is meant to be lean.
  constexpr Index kSpareBytes = Index{64} << 20U;
  const Index room = working_bytes(rows, columns, task_.target.source->info().dimension) +
                     std::min(task_.memory.left(), kSpareBytes);
  MemoryBudget& memory = memory_.emplace(task_.memory.limit());
  memory.require(std::max<Index>(0, memory.left() - room), "exact transport");
  entropic_.emplace(Task{problem_, task_.options, task_.source, task_.target, 1e-3, memory, task_.meter});
  try {
    newton_ = make_newton(*entropic_, problem_.cost.is_symmetric() && columns >= 2 * rows);
  } catch (const InputError&) {
    // There is no room for it. The rounds then take longer, and give as exact an answer.
    epsilon_ = 0;
    finished_ = true;
  }
}

Standing WarmStart::step() {
  if (!newton_) {
    epsilon_ =
        sharpening(task_) * kEpsilonPerSwap * typical_swap(support_, pricer_, task_.options.runtime.seed);
    finished_ = !(epsilon_ > 0);
    if (!finished_) prepare_newton();
    if (finished_) return {};
  }
  Standing standing = newton_->step();
  const double enough = epsilon_ / (task_.meter.passes() > kMostSharpeningPasses ? sharpening(task_) : 1);
  const bool reached = standing.epsilon <= enough && standing.marginal_error < kRoughError;
  finished_ = reached || standing.verdict != Standing::Verdict::running || task_.meter.passes() > kMostPasses;
  if (finished_) {
    epsilon_ = std::clamp(standing.epsilon, epsilon_, enough);
    potential_ = newton_->potential();
    newton_.reset();
  }
  standing.verdict = Standing::Verdict::running;
  return standing;
}

Vector WarmStart::potential() {
  return gather(newton_ ? newton_->potential() : potential_, support_.heavy[kColumns]);
}

Start WarmStart::start() {
  Start start{potential(), {}, epsilon_};
  if (epsilon_ == 0) return start;
  std::vector<Shipment> drawn = draw_arcs(task_, support_, potential_, epsilon_);
  sort_by_row(drawn);
  pricer_.fill_costs(drawn);
  for (const Shipment& shipment : drawn) start.arcs.push_back(shipment.arc);
  start.pairs = task_.meter.pairs_per_pass();
  return start;
}

void WarmStart::exchange(Archive archive) {
  archive.field("finished", finished_);
  archive.field("epsilon", epsilon_);
  archive.field("potential", potential_);
  if (finished_ || epsilon_ == 0) return;
  if (!newton_) prepare_newton();
  if (newton_) newton_->exchange(archive.part("newton"));
}

}  // namespace stot::exact
