#include <algorithm>

#include "exact/pricer.h"
#include "stot/core/backend.h"

namespace stot::exact {
namespace {

/// The best few arcs of each line, kept sorted.
class Shortlists {
 public:
  Shortlists(const Query& query, Index lines)
      : query_(query), entries_(lines * query.count), sizes_(lines, 0), bars_(lines) {
    for (Index line = 0; line < lines; ++line) bars_[line] = query.ceiling(line);
  }

  void offer_row(Index row, const double* costs, Index columns) {
    const double* const other = query_.other.data();
    const double* const bars = bars_.data();
    if (query_.side == kRows) {
      double bar = bars[row];
      for (Index j = 0; j < columns; ++j) {
        if (costs[j] - other[j] < bar) [[unlikely]]
          bar = insert(row, {costs[j] - other[j], costs[j], j});
      }
    } else {
      const double potential = other[row];
      for (Index j = 0; j < columns; ++j) {
        if (costs[j] - potential < bars[j]) [[unlikely]]
          insert(j, {costs[j] - potential, costs[j], row});
      }
    }
  }

  Prices prices() const {
    Prices prices{.floors = Vector(bars_.size())};
    prices.arcs.reserve(entries_.size());
    for (Index line = 0; line < bars_.size(); ++line) {
      LineCheck check;
      for (const Entry& entry : std::span(&entries_[line * query_.count], sizes_[line])) {
        check.add(query_, line, entry.partner, entry.cost);
        prices.arcs.push_back(Arc::between(query_.side, line, entry.partner, entry.cost));
      }
      prices.floors[line] = std::min(check.floor, bars_[line]);
      prices.violated += check.violated ? 1 : 0;
    }
    return prices;
  }

 private:
  struct Entry {
    double rank;
    double cost;
    Index partner;
  };

  /// Returns the rank that the line's next entry must beat.
  double insert(Index line, const Entry& entry) {
    Entry* const list = &entries_[line * query_.count];
    sizes_[line] = std::min(sizes_[line] + 1, query_.count);
    Index place = sizes_[line] - 1;
    for (; place > 0 && entry.rank < list[place - 1].rank; --place) list[place] = list[place - 1];
    list[place] = entry;
    if (sizes_[line] == query_.count) bars_[line] = list[query_.count - 1].rank;
    return bars_[line];
  }

  const Query& query_;
  std::vector<Entry> entries_;
  std::vector<Index> sizes_;
  Vector bars_;
};

class ScanPricer final : public Pricer {
 public:
  ScanPricer(BySide<Index> sizes, RowStream stream) : sizes_(sizes), stream_(std::move(stream)) {}
  explicit ScanPricer(Matrix costs)
      : stored_(std::move(costs)),
        sizes_{stored_.rows(), stored_.cols()},
        stream_([this](const RowVisitor& visit) {
          for (Index i = 0; i < stored_.rows(); ++i) visit(i, stored_.row(i).data());
        }) {}

  Prices price(const Query& query) override {
    Shortlists lists(query, sizes_[query.side]);
    stream_([&](Index row, const double* costs) { lists.offer_row(row, costs, sizes_[kColumns]); });
    Prices prices = lists.prices();
    prices.pairs = static_cast<double>(sizes_[kRows] * sizes_[kColumns]);
    return prices;
  }

  void fill_costs(std::span<Shipment> shipments) override {
    auto next = shipments.begin();
    stream_([&](Index row, const double* costs) {
      for (; next != shipments.end() && next->arc.ends[kRows] == row; ++next) {
        next->arc.cost = costs[next->arc.ends[kColumns]];
      }
    });
  }

  const Matrix* stored() const override { return streams() ? nullptr : &stored_; }
  bool streams() const override { return stored_.size() == 0; }

 private:
  Matrix stored_;
  BySide<Index> sizes_;
  RowStream stream_;
};

}  // namespace

std::unique_ptr<Pricer> make_scan_pricer(BySide<Index> sizes, RowStream stream) {
  return std::make_unique<ScanPricer>(sizes, std::move(stream));
}

std::unique_ptr<Pricer> make_scan_pricer(Matrix costs) {
  return std::make_unique<ScanPricer>(std::move(costs));
}

Matrix exact_costs(const Batch& rows, const Batch& columns, const Cost& cost) {
  Matrix costs(rows.size, columns.size);
  if (cost.kind() == Cost::Kind::custom) {
    cost.tile()(rows.point_matrix(), columns.point_matrix(), costs);
    return costs;
  }
  // Below this, packing the columns for the vectorised kernel takes longer than it saves.
  if (rows.size >= 4 && costs.size() * (rows.dimension + 4) >= 2048) {
    const Measure target{columns.point_matrix(), Vector::Ones(columns.size) / columns.size};
    make_backend(Device::cpu, target, cost)->costs(rows, costs.data());
    return costs;
  }
  for (Index i = 0; i < rows.size; ++i) {
    for (Index j = 0; j < columns.size; ++j)
      costs(i, j) = cost(rows.point(i), columns.point(j), rows.dimension);
  }
  return costs;
}

}  // namespace stot::exact
