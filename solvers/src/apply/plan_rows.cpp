#include "apply/plan_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "stot/core/random.h"

namespace stot {
namespace {

std::uint64_t hash_point(const double* point, Index dimension) {
  std::uint64_t hash = 0;
  // Adding zero turns -0 into 0. The terms are independent, so they are computed side by side.
  for (Index k = 0; k < dimension; ++k) hash += mix_key(std::bit_cast<std::uint64_t>(point[k] + 0.0), k);
  return hash;
}

}  // namespace

SparsePlan plan_of_favourites(const Measure& rows, Sweeper& sweeper) {
  SparsePlan plan{
      .row = IndexVector(rows.size()), .col = sweeper.favourites(rows.batch()), .mass = rows.weights};
  std::iota(plan.row.begin(), plan.row.end(), 0);
  return plan;
}

SparsePlan transposed(SparsePlan plan) {
  plan.row.swap(plan.col);
  return plan;
}

PlanRows::PlanRows(const SparsePlan& plan, Matrix points) : points_(std::move(points)) {
  group(plan, points_.rows());
  rows_by_hash_.reserve(points_.rows());
  for (Index row = 0; row < points_.rows(); ++row) {
    if (!entries_of(row).empty())
      rows_by_hash_.emplace(hash_point(points_.row(row).data(), points_.cols()), row);
  }
}

PlanRows::PlanRows(const SparsePlan& plan, Index rows, Vector potential) : potential_(std::move(potential)) {
  group(plan, rows);
}

void PlanRows::group(const SparsePlan& plan, Index rows) {
  std::vector<Index> order;
  Vector row_mass = Vector::Zero(rows);
  row_starts_.assign(rows + 1, 0);
  for (Index k = 0; k < plan.mass.size(); ++k) {
    if (!(plan.mass[k] > 0)) continue;
    order.push_back(k);
    row_mass[plan.row[k]] += plan.mass[k];
    ++row_starts_[plan.row[k] + 1];
  }
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
  const auto rank = [&](Index k) { return std::tuple(plan.row[k], -plan.mass[k], plan.col[k]); };
  std::sort(order.begin(), order.end(),
            [&](Index first, Index second) { return rank(first) < rank(second); });
  entries_.reserve(order.size());
  for (const Index k : order) entries_.push_back({plan.col[k], plan.mass[k] / row_mass[plan.row[k]]});
}

PlanRows::Entries PlanRows::entries_of(Index row) const {
  return Entries(entries_).subspan(row_starts_[row], row_starts_[row + 1] - row_starts_[row]);
}

bool PlanRows::is_row(const double* point, Index row) const {
  if (row + 1 >= std::ssize(row_starts_)) return false;
  if (potential_.size() == 0) return std::equal(point, point + points_.cols(), points_.row(row).data());
  const Vector reduced = Vector::Map(point, potential_.size()) - potential_;
  const double ceiling =
      reduced.minCoeff() + 1e-9 * (std::abs(reduced.minCoeff()) + potential_.cwiseAbs().maxCoeff());
  const Entries entries = entries_of(row);
  return std::all_of(entries.begin(), entries.end(),
                     [&](const Entry& entry) { return reduced[entry.destination] <= ceiling; });
}

PlanRows::Entries PlanRows::find(const double* point, Index number) const {
  if (is_row(point, number)) return entries_of(number);
  const auto found = rows_by_hash_.find(hash_point(point, points_.cols()));
  return found != rows_by_hash_.end() && is_row(point, found->second) ? entries_of(found->second) : Entries{};
}

}  // namespace stot
