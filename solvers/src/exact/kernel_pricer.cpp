#include <algorithm>
#include <numeric>

#include "exact/pricer.h"
#include "stot/core/backend.h"
#include "stot/core/pipeline.h"

namespace stot::exact {
namespace {

/// The cost with its arguments swapped.
Cost reversed(const Cost& cost) {
  if (cost.is_symmetric()) return cost;
  return Cost::custom(cost.name(), [tile = cost.tile()](const Cost::PointsView& x, const Cost::PointsView& y,
                                                        Eigen::Ref<Matrix> costs) {
    Matrix forward(y.rows(), x.rows());
    tile(y, x, forward);
    costs = forward.transpose();
  });
}

/// One query, answered in stages: float32, then float64, then pair by pair. Each stage takes only the
/// lines that the rounding of the one before left in doubt.
class Screening {
 public:
  Screening(const Query& query, const Measure& lines, const Measure& partners, const Cost& cost,
            const Poll& poll)
      : query_(query),
        lines_(lines),
        partners_(partners),
        cost_(cost),
        poll_(poll),
        count_(std::min(query.count, partners.size())),
        arcs_(lines.size() * count_),
        checks_(lines.size()),
        unlisted_(lines.size()),
        doubtful_(lines.size()) {
    std::iota(doubtful_.begin(), doubtful_.end(), 0);
  }

  /// Lines in doubt can wait for a later round while there are more violated ones.
  bool settled() const { return std::ssize(doubtful_) <= violated(); }

  void screen(Backend& backend) {
    backend.set_potential(query_.other, 0);
    // Even a batch of all lines takes less room than merging the pool, which is set aside and idle now.
    const Index most =
        std::max(default_batch_rows(lines_.dimension(), partners_.size()), backend.preferred_batch_rows());
    for (Index first = 0; first < std::ssize(doubtful_); first += most) {
      poll_();
      screen_batch(backend,
                   std::span(doubtful_).subspan(first, std::min(most, std::ssize(doubtful_) - first)));
    }
    charge();
    const Rounding rounding = backend.rounding();
    const double largest = query_.other.cwiseAbs().maxCoeff();
    for (const Index line : doubtful_) {
      double& bound = unlisted_[line];
      if (bound < kInfinity) bound -= rounding.absolute + rounding.relative * (std::abs(bound) + 2 * largest);
    }
    std::erase_if(doubtful_, [this](Index line) { return !in_doubt(line); });
  }

  void scan() {
    const Index most = divide_up(Index{1} << 27U, partners_.size() * (lines_.dimension() + 8));
    for (Index first = 0; first < std::ssize(doubtful_); first += most) {
      poll_();
      parallel_for(std::min(most, std::ssize(doubtful_) - first),
                   [&](Index k) { scan_line(doubtful_[first + k]); });
    }
    charge();
  }

  Prices take_prices() {
    Prices prices{.arcs = std::move(arcs_), .floors = unlisted_, .violated = violated(), .pairs = pairs_};
    std::erase_if(prices.arcs, [](const Arc& arc) { return arc.ends[kRows] < 0; });
    for (Index line = 0; line < lines_.size(); ++line) {
      prices.floors[line] = std::min(prices.floors[line], checks_[line].floor);
    }
    return prices;
  }

 private:
  Index violated() const {
    return std::count_if(checks_.begin(), checks_.end(),
                         [](const LineCheck& check) { return check.violated; });
  }

  bool in_doubt(Index line) const {
    const double claim = query_.own != nullptr ? (*query_.own)[line] : checks_[line].best;
    return !checks_[line].violated && unlisted_[line] < claim - query_.tolerance;
  }

  void charge() { pairs_ += static_cast<double>(std::ssize(doubtful_) * partners_.size()); }

  void screen_batch(Backend& backend, std::span<const Index> lines) {
    const Index size = std::ssize(lines);
    Matrix points(size, lines_.dimension());
    Vector ceilings(size);
    for (Index k = 0; k < size; ++k) {
      points.row(k) = lines_.points.row(lines[k]);
      // Float64 goes without, because the margin may be narrower than even its rounding.
      ceilings[k] = backend.precision() == Precision::float32 ? query_.ceiling(lines[k]) : kInfinity;
    }
    IndexMatrix best(size, count_);
    Matrix ranks(size, count_);
    backend.top_k(
        {.points = points.data(),
         .weights = lines_.weights.data(),
         .rows = lines.data(),
         .size = size,
         .dimension = points.cols()},
        {.k = count_, .ceilings = ceilings.data(), .targets = best.data(), .reduced_costs = ranks.data()});
    constexpr Index kLinesPerTask = 128;
    parallel_for(divide_up(size, kLinesPerTask), [&](Index task) {
      for (Index k = task * kLinesPerTask; k < std::min(size, (task + 1) * kLinesPerTask); ++k) {
        record(lines[k], &best(k, 0), std::min(ceilings[k], ranks(k, count_ - 1)));
      }
    });
  }

  void scan_line(Index line) {
    const Matrix costs = exact_costs(lines_.batch().slice({line, 1}), partners_.batch(), cost_);
    const auto rank = [&](Index j) { return costs(0, j) - query_.other[j]; };
    std::vector<Index> order(partners_.size());
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + count_, order.end(),
                      [&](Index j, Index k) { return rank(j) < rank(k); });
    record(line, order.data(), kInfinity);
  }

  /// Re-scores the listed partners exactly. The others were found to rank no lower than `bound`.
  void record(Index line, const Index* listed, double bound) {
    checks_[line] = {};
    unlisted_[line] = count_ == partners_.size() && listed[count_ - 1] >= 0 ? kInfinity : bound;
    for (Index k = 0; k < count_; ++k) {
      Arc& arc = arcs_[line * count_ + k];
      arc.ends = {-1, -1};
      if (listed[k] < 0) continue;
      const double cost = cost_(&lines_.points(line, 0), &partners_.points(listed[k], 0), lines_.dimension());
      checks_[line].add(query_, line, listed[k], cost);
      arc = Arc::between(query_.side, line, listed[k], cost);
    }
  }

  const Query& query_;
  const Measure& lines_;
  const Measure& partners_;
  const Cost& cost_;
  const Poll& poll_;
  Index count_;
  std::vector<Arc> arcs_;
  std::vector<LineCheck> checks_;
  Vector unlisted_;
  std::vector<Index> doubtful_;
  double pairs_ = 0;
};

class KernelPricer final : public Pricer {
 public:
  KernelPricer(BySide<Measure> clouds, const Cost& cost, Device device, Poll poll)
      : clouds_(std::move(clouds)), costs_{cost, reversed(cost)}, device_(device), poll_(std::move(poll)) {}

  Prices price(const Query& query) override {
    const Measure& lines = clouds_[query.side];
    const Measure& partners = clouds_[opposite(query.side)];
    std::unique_ptr<Backend>& backend = backends_[query.side];
    if (!backend) {
      backend = make_backend(device_, partners, costs_[query.side], lines.points.transpose() * lines.weights);
      backend->set_poll(poll_);
    }
    Screening screening(query, lines, partners, costs_[query.side], poll_);
    backend->set_precision(Precision::float32);
    screening.screen(*backend);
    if (!screening.settled() && backend->precision() == Precision::float32) {
      backend->set_precision(Precision::float64);
      screening.screen(*backend);
    }
    if (!screening.settled()) screening.scan();
    return screening.take_prices();
  }

  void fill_costs(std::span<Shipment> shipments) override {
    for (auto& [arc, mass] : shipments) {
      arc.cost = costs_[kRows](&clouds_[kRows].points(arc.ends[kRows], 0),
                               &clouds_[kColumns].points(arc.ends[kColumns], 0), clouds_[kRows].dimension());
    }
  }

 private:
  BySide<Measure> clouds_;
  BySide<Cost> costs_;
  Device device_;
  Poll poll_;
  BySide<std::unique_ptr<Backend>> backends_;
};

}  // namespace

Measure gather_points(const Matrix& points, const std::vector<Index>& rows) {
  const Index size = std::ssize(rows);
  Measure cloud{Matrix(size, points.cols()), Vector::Constant(size, 1.0 / static_cast<double>(size))};
  for (Index k = 0; k < size; ++k) cloud.points.row(k) = points.row(rows[k]);
  return cloud;
}

std::unique_ptr<Pricer> make_point_pricer(BySide<Measure> clouds, const Cost& cost, Device device,
                                          Poll poll) {
  if (is_small(clouds[kRows].size(), clouds[kColumns].size())) {
    return make_scan_pricer(exact_costs(clouds[kRows].batch(), clouds[kColumns].batch(), cost));
  }
  return std::make_unique<KernelPricer>(std::move(clouds), cost, device, std::move(poll));
}

}  // namespace stot::exact
