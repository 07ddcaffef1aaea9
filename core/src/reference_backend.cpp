// The oracle: the primitive as its definition reads, one row at a time.

#include <algorithm>
#include <numeric>

#include "backends.h"
#include "costs/scalar.h"
#include "stot/core/random.h"

namespace stot {
namespace {

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(const Measure& target, Cost cost) : target_(target), cost_(std::move(cost)) {
    if (cost_.kind() == Cost::Kind::built_in) embedded_ = scalar::embed_points(cost_, target_points());
    if (target.dimension() > 0) longest_target_ = target.points.rowwise().norm().maxCoeff();
  }

  void set_potential(const Vector& potential, double epsilon) override {
    potential_ = potential;
    epsilon_ = epsilon;
  }

  void sweep(const Batch& batch, const Sweep& out) override {
    const Index m = target_.size();
    for (Index i = 0; i < batch.size; ++i) {
      const Vector costs = row_costs(batch, i);
      const Vector reduced = reduced_costs(costs);
      const Index favourite = std::min_element(reduced.begin(), reduced.end()) - reduced.begin();
      double transform = reduced[favourite];
      Vector shares = Vector::Unit(m, favourite);
      if (epsilon_ > 0) {
        for (Index j = 0; j < m; ++j) shares[j] = std::exp((transform - reduced[j]) / epsilon_);
        transform -= epsilon_ * std::log(shares.sum());
        shares /= shares.sum();
      }
      const double weight = batch.weights[i] * std::exp(-transform / out.softness);

      if (out.transform != nullptr) out.transform[i] = transform;
      if (out.favourite != nullptr) out.favourite[i] = favourite;
      if (out.entropy != nullptr) out.entropy[i] = entropy(shares);
      if (out.shares != nullptr) std::copy(shares.begin(), shares.end(), out.shares + i * m);
      if (out.probe_cost != nullptr) out.probe_cost[i] = out.probe->dot(costs);
      if (out.drawn != nullptr) out.drawn[i] = draw(shares, out.uniforms[i], favourite);
      for (Index k = 0; out.averages != nullptr && k < out.values->cols(); ++k) {
        out.averages[i * out.values->cols() + k] = shares.dot(out.values->col(k));
      }
      if (out.mass != nullptr) Eigen::Map<Vector>(out.mass, m) += weight * shares;
      if (out.squared_mass != nullptr)
        Eigen::Map<Vector>(out.squared_mass, m) += (weight * shares).cwiseAbs2();
      if (out.sketch != nullptr) sketch_row(batch.row_number(i), weight, shares, out);
    }
  }

  void top_k(const Batch& batch, const TopK& out) override {
    std::vector<Index> order(target_.size());
    for (Index i = 0; i < batch.size; ++i) {
      const Vector reduced = reduced_costs(row_costs(batch, i));
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return reduced[a] < reduced[b]; });
      const double ceiling = out.ceilings != nullptr ? out.ceilings[i] : kInfinity;
      for (Index rank = 0; rank < out.k; ++rank) {
        const bool found = rank < target_.size() && reduced[order[rank]] < ceiling;
        if (out.targets != nullptr) out.targets[i * out.k + rank] = found ? order[rank] : -1;
        if (out.reduced_costs != nullptr) {
          out.reduced_costs[i * out.k + rank] = found ? reduced[order[rank]] : kInfinity;
        }
      }
    }
  }

  void costs(const Batch& batch, double* costs) override {
    for (Index i = 0; i < batch.size; ++i) {
      Eigen::Map<Vector>(costs + i * target_.size(), target_.size()) = row_costs(batch, i);
    }
  }

  Rounding rounding() const override {
    return float64_rounding(cost_, target_.dimension(), epsilon_, longest_row_ * longest_target_);
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  Cost::PointsView target_points() const { return target_.batch().point_matrix(); }

  Vector row_costs(const Batch& batch, Index i) {
    const Cost::PointsView row(batch.point(i), 1, batch.dimension);
    if (cost_.kind() == Cost::Kind::matrix) return row.transpose();
    Vector costs(target_.size());
    if (cost_.kind() == Cost::Kind::custom) {
      call_custom_cost(cost_, row, target_points(), Eigen::Map<Matrix>(costs.data(), 1, costs.size()));
      return costs;
    }
    longest_row_ = std::max(longest_row_, row.norm());
    const Matrix x = scalar::embed_points(cost_, row);
    scalar::visit_formula(cost_, [&](const auto& formula) {
      for (Index j = 0; j < costs.size(); ++j) {
        costs[j] = scalar::embedded_cost(formula, cost_.power(), x.data(), embedded_.row(j).data(), x.cols());
      }
    });
    return costs;
  }

  Vector reduced_costs(const Vector& costs) const {
    Vector reduced(costs.size());
    for (Index j = 0; j < costs.size(); ++j) {
      const double weight = target_.weights[j];
      reduced[j] = weight > 0 ? costs[j] - potential_[j] - epsilon_ * std::log(weight) : kInfinity;
    }
    return reduced;
  }

  static double entropy(const Vector& shares) {
    double sum = 0;
    for (const double share : shares) sum -= share > 0 ? share * std::log(share) : 0;
    return sum;
  }

  static Index draw(const Vector& shares, double uniform, Index favourite) {
    for (Index j = 0; j < shares.size(); ++j) {
      uniform -= shares[j];
      if (uniform < 0) return j;
    }
    return favourite;
  }

  void sketch_row(Index row_number, double weight, const Vector& shares, const Sweep& out) const {
    const auto row = out.sketch_rule.draw_row(row_number, weight, shares.maxCoeff());
    if (!row) return;
    for (Index j = 0; j < shares.size(); ++j) {
      if (shares[j] == 0) continue;
      const double chance =
          std::min(1.0, shares[j] * (row->flat + row->per_inverse_weight / target_.weights[j]));
      if (to_unit_interval(mix_key(row->key, j)) < chance) {
        out.sketch->entries.push_back({static_cast<std::int32_t>(j), static_cast<float>(shares[j] / chance)});
      }
    }
    out.sketch->close_row(row->weight);
  }

  const Measure& target_;
  Cost cost_;
  Matrix embedded_;
  Vector potential_;
  double epsilon_ = 0;
  double longest_row_ = 0;
  double longest_target_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const Measure& target, const Cost& cost) {
  return std::make_unique<ReferenceBackend>(target, cost);
}

}  // namespace stot
