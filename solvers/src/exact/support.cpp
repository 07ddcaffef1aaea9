#include "exact/support.h"

#include <algorithm>

#include "exact/rounds.h"
#include "stot/core/backend.h"
#include "stot/core/pipeline.h"

namespace stot::exact {
namespace {

const Source& source_of(const Task& task, Side side) {
  return side == kRows ? *task.source.source : *task.target.source;
}

/// Calls visit(k, row) with the row lines[k] of a source.
void stream_lines(const Source& source, const std::vector<Index>& lines, const Runtime& runtime,
                  const Poll& poll, const RowVisitor& visit) {
  Index next = 0;
  stream_rows(source, {}, runtime, [&](const Batch& batch) {
    poll();
    for (; next < std::ssize(lines) && lines[next] < batch.first_row + batch.size; ++next) {
      visit(next, batch.point(lines[next] - batch.first_row));
    }
  });
}

std::unique_ptr<Pricer> make_matrix_pricer(const Task& task, const Lines& lines, const Poll& poll) {
  const BySide<Index> sizes{std::ssize(lines[kRows]), std::ssize(lines[kColumns])};
  RowStream stream = [&task, lines, poll](const RowVisitor& visit) {
    const Source& source = source_of(task, kRows);
    const std::vector<Index>& columns = lines[kColumns];
    std::vector<double> chosen(columns.size());
    stream_lines(source, lines[kRows], task.options.runtime, poll, [&](Index row, const double* costs) {
      if (std::ssize(columns) == source.info().dimension) return visit(row, costs);
      std::transform(columns.begin(), columns.end(), chosen.begin(), [&](Index j) { return costs[j]; });
      visit(row, chosen.data());
    });
  };
  if (!is_small(sizes[kRows], sizes[kColumns])) return make_scan_pricer(sizes, std::move(stream));
  Matrix stored(sizes[kRows], sizes[kColumns]);
  stream([&](Index row, const double* costs) { std::copy_n(costs, stored.cols(), stored.row(row).data()); });
  return make_scan_pricer(std::move(stored));
}

}  // namespace

Support::Support(const Task& task) {
  for (const Side side : {kRows, kColumns}) {
    const Source& source = source_of(task, side);
    weights[side].resize(*source.info().rows);
    source.read_weights({0, weights[side].size()}, weights[side].data());
    totals[side] = weights[side].sum();
    for (Index line = 0; line < weights[side].size(); ++line) {
      (share(side, line) >= kLeastShare ? heavy : weightless)[side].push_back(line);
    }
  }
}

Masses Support::masses() const {
  return to_masses({gather(weights[kRows], heavy[kRows]), gather(weights[kColumns], heavy[kColumns])});
}

Measure load_lines(const Task& task, Side side, const std::vector<Index>& lines) {
  const Source& source = source_of(task, side);
  const Index size = std::ssize(lines);
  Measure cloud{Matrix(size, source.info().dimension),
                Vector::Constant(size, 1.0 / static_cast<double>(size))};
  if (source.info().in_memory && size == source.info().rows) {
    source.read({0, size}, cloud.points.data());
    return cloud;
  }
  stream_lines(
      source, lines, task.options.runtime, [] {},
      [&](Index k, const double* point) { std::copy_n(point, cloud.dimension(), &cloud.points(k, 0)); });
  return cloud;
}

std::unique_ptr<Pricer> make_pricer(const Task& task, const Lines& lines, const Poll& poll) {
  const Cost& cost = task.problem.cost;
  if (cost.kind() == Cost::Kind::matrix) return make_matrix_pricer(task, lines, poll);
  return make_point_pricer(
      {load_lines(task, kRows, lines[kRows]), load_lines(task, kColumns, lines[kColumns])}, cost,
      task.options.runtime.device, poll);
}

Index working_bytes(Index rows, Index columns, Index dimension) {
  // A cost matrix has dimension 0, and rows as wide as the target is long.
  const Index width = dimension > 0 ? dimension : columns;
  const Index shared = stream_bytes(std::min(rows, default_batch_rows(width)), width) +
                       (rows + columns) * 256;  // The tree, the masses and the potentials.
  const Index both_backends = backend_bytes(rows, dimension) + backend_bytes(columns, dimension);
  // The costs and their integer copy; or the pool, its merged copy and the arcs that join it.
  if (is_small(rows, columns)) return shared + both_backends + rows * columns * 2 * Index{sizeof(double)};
  constexpr Index kArcsPerLine = 2 * (Simplex::kPoolPerLine + Rounds::kArcsPerQuery + 4);
  const Index arcs = std::min((rows + columns) * kArcsPerLine, 4 * rows * columns);
  return shared + both_backends + arcs * Index{sizeof(Arc)};
}

void report_plan(std::vector<Shipment> plan, const Support& support, Result& result) {
  sort_by_row(plan);
  Index size = 0;
  for (const Shipment& shipment : plan) {
    if (size > 0 && plan[size - 1].arc.ends == shipment.arc.ends) {
      plan[size - 1].mass += shipment.mass;
    } else {
      plan[size++] = shipment;
    }
  }
  result.plan = {IndexVector(size), IndexVector(size), Vector(size)};
  Vector missing = support.weights[kColumns] / support.totals[kColumns];
  long double cost = 0;
  double magnitude = 0;
  for (Index k = 0; k < size; ++k) {
    const auto& [arc, mass] = plan[k];
    result.plan.row[k] = arc.ends[kRows];
    result.plan.col[k] = arc.ends[kColumns];
    result.plan.mass[k] = mass;
    missing[arc.ends[kColumns]] -= mass;
    cost += mass * arc.cost;
    magnitude += mass * std::abs(arc.cost);
  }
  result.value = result.transport_cost = static_cast<double>(cost);
  result.upper_bound = *result.value + kCostRounding * magnitude;
  result.marginal_error = missing.lpNorm<1>();
}

}  // namespace stot::exact
