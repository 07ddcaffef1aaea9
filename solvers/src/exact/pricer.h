#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "exact/network.h"
#include "stot/core/cost.h"
#include "stot/core/measure.h"
#include "stot/core/runtime.h"

namespace stot::exact {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kUlp = std::numeric_limits<double>::epsilon();

/// Asks for the cheapest arcs of each line of one side. An arc ranks by its cost less the other end's
/// potential.
struct Query {
  Side side;
  const Vector& other;
  const Vector* own = nullptr;  ///< If given, only arcs that rank below own + margin are wanted.
  double margin = 0;
  Index count = 1;  ///< The most arcs per line.
  /// An arc is violated if it ranks this far below `own`. If none is, each floor is this close to the truth.
  double tolerance = kInfinity;

  double ceiling(Index line) const { return own != nullptr ? (*own)[line] + margin : kInfinity; }
};

struct Prices {
  std::vector<Arc> arcs;  ///< By line, and then best first. Their costs are exact.
  Vector floors;          ///< No arc of a line ranks lower.
  Index violated = 0;     ///< Lines with a violated arc.
  double pairs = 0;       ///< The work that it took.
};

/// What the listed arcs of one line show.
struct LineCheck {
  double best = kInfinity;
  double floor = kInfinity;
  bool violated = false;

  void add(const Query& query, Index line, Index partner, double cost) {
    const double rank = cost - query.other[partner];
    const double rounding = kUlp * (std::abs(cost) + std::abs(query.other[partner]));
    best = std::min(best, rank);
    floor = std::min(floor, rank - rounding);
    violated =
        violated || (query.own != nullptr && rank + 4 * rounding + query.tolerance < (*query.own)[line]);
  }
};

/// All that the exact solver knows of the costs.
class Pricer {
 public:
  virtual ~Pricer() = default;

  /// The same query gives the same bits, whatever was asked before.
  virtual Prices price(const Query& query) = 0;
  /// Fills in the costs of arcs that are sorted by row.
  virtual void fill_costs(std::span<Shipment> shipments) = 0;
  /// All costs, if they are stored.
  virtual const Matrix* stored() const { return nullptr; }
  /// True if fill_costs() takes a whole pass.
  virtual bool streams() const { return false; }
};

/// Throws if the work should stop.
using Poll = std::function<void()>;
/// Hands each row of a cost matrix to its argument, in order.
using RowVisitor = std::function<void(Index row, const double* costs)>;
using RowStream = std::function<void(const RowVisitor&)>;

/// Scans a cost matrix by rows.
std::unique_ptr<Pricer> make_scan_pricer(BySide<Index> sizes, RowStream stream);
std::unique_ptr<Pricer> make_scan_pricer(Matrix costs);

/// Screens pairs of points with the back ends, unless they are few. All weights must be positive.
std::unique_ptr<Pricer> make_point_pricer(BySide<Measure> clouds, const Cost& cost, Device device, Poll poll);

/// Up to this many pairs, searching all their stored costs beats rounds of pricing.
constexpr Index kMostStoredPairs = Index{1} << 20U;
inline bool is_small(Index rows, Index columns) { return rows * columns <= kMostStoredPairs; }

/// Some rows, with equal weights.
Measure gather_points(const Matrix& points, const std::vector<Index>& rows);
/// Each cost in float64 and without cancellation.
Matrix exact_costs(const Batch& rows, const Batch& columns, const Cost& cost);

}  // namespace stot::exact
