#include "spatial/screen.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "costs/scalar.h"
#include "stot/core/runtime.h"

namespace stot::spatial {

/// One box against one list of candidates. kDimension is 0 if it is known only at run time.
template <class F, Index kDimension>
class Screen::Trial {
 public:
  Trial(const Screen& screen, const F& formula, const Box& rows, const Targets& candidates)
      : screen_(screen),
        formula_(formula),
        candidates_(candidates),
        centre_(rows.centre()),
        half_(rows.sides() / 2),
        reduced_(candidates.size()),
        swings_(kBilinear ? 0 : candidates.size()) {
    if (F::kOnSphere && !kBilinear) {
      // A distance on the sphere obeys the triangle inequality only there.
      centre_ = centre_.norm() > 0 ? Box::Corner(centre_.normalized()) : Box::Corner::Unit(dimension(), 0);
      half_ = (rows.highest - centre_).cwiseMax(centre_ - rows.lowest);
    }
    reduce_at_centre();
  }

  Kept keep(const Need& need) {
    const Index favourite = std::min_element(reduced_.begin(), reduced_.end()) - reduced_.begin();
    reference_ = Eigen::Map<const Box::Corner>(point(favourite), dimension());
    const double epsilon = need.best > 0 ? 0 : screen_.epsilon_;
    const double limit = need.best > 0 ? highest_among_best(need.best, favourite)
                                       : highest_transform(favourite) - epsilon * std::log(need.least_ratio);
    const double slack = kRounding * (std::abs(limit) + std::abs(bias(favourite)));

    std::vector<Targets> pieces(divide_up(reduced_.size(), kPiece));
    const double central_limit = limit - (kBilinear ? 0 : swings_[favourite]);
    std::atomic<Index> at_centre = 0;
    for_each_piece([&](Index piece, Index first, Index end) {
      Targets& kept = pieces[piece];
      kept.resize(end - first);
      Index found = 0;
      Index central = 0;
      for (Index p = first; p < end; ++p) {
        fetch_ahead(p);
        const double reduced = reduced_[p] + epsilon * point(p)[dimension() + 1];
        kept[found] = static_cast<std::int32_t>(p);
        found += reduced - swing(p) > limit + slack ? 0 : 1;
        central += reduced > central_limit ? 0 : 1;
      }
      kept.resize(found);
      at_centre += central;
    });
    for (size_t piece = 1; piece < pieces.size(); ++piece)
      pieces[0].insert(pieces[0].end(), pieces[piece].begin(), pieces[piece].end());
    return {std::move(pieces[0]), at_centre};
  }

 private:
  static constexpr bool kBilinear = F::kProduct > 0;
  static constexpr Index kPiece = 1 << 14;
  static constexpr Index kAhead = 24;
  static constexpr double kRounding = 32 * std::numeric_limits<double>::epsilon();

  Index dimension() const { return kDimension > 0 ? kDimension : screen_.dimension_; }
  const double* point(Index p) const { return screen_.table_.data() + candidates_[p] * (dimension() + 2); }
  double bias(Index p) const { return point(p)[dimension()]; }
  void fetch_ahead(Index p) const { __builtin_prefetch(point(std::min(p + kAhead, reduced_.size() - 1))); }
  [[gnu::flatten]] double from_centre(const double* to) const {
    return scalar::embedded_cost(formula_, 1, centre_.data(), to,
                                 std::min(dimension(), kMostSpatialDimension));
  }

  template <class Visit>
  void for_each_piece(Visit visit) const {
    parallel_for(divide_up(reduced_.size(), kPiece), [&](Index piece) {
      visit(piece, piece * kPiece, std::min(reduced_.size(), (piece + 1) * kPiece));
    });
  }

  void reduce_at_centre() {
    const double radius = from_centre(Box::Corner(centre_ + half_).data());
    const double power = screen_.cost_.power();
    for_each_piece([&](Index, Index first, Index end) {
      for (Index p = first; p < end; ++p) {
        fetch_ahead(p);
        double cost = from_centre(point(p));
        if constexpr (!kBilinear) {
          const double least = scalar::to_power(std::max(cost - radius, 0.0), power);
          swings_[p] = (scalar::to_power(cost + radius, power) - least) / 2;
          cost = least + swings_[p];
        }
        reduced_[p] = cost - bias(p);
      }
    });
  }

  /// How far a reduced cost can move within the box, rounding included. For a bilinear cost, beside that
  /// of a target at the reference point.
  double swing(Index p) const {
    double sum = 0;
    if constexpr (kBilinear) {
      const Index count = dimension();
#pragma GCC unroll 3
      for (Index k = 0; k < count; ++k) sum += half_[k] * std::abs(point(p)[k] - reference_[k]);
      sum *= F::kProduct;
    } else {
      sum = swings_[p];
    }
    return sum + kRounding * (sum + std::abs(reduced_[p]) + std::abs(bias(p)));
  }

  double highest_among_best(Index best, Index favourite) const {
    if (best == 1) return reduced_[favourite] + swing(favourite);
    if (best >= reduced_.size()) return std::numeric_limits<double>::infinity();
    // Any `best` targets give a limit, so only those that beat the limit so far are looked at.
    std::vector<double> heap(best, std::numeric_limits<double>::infinity());
    for (Index p = 0; p < reduced_.size(); ++p) {
      if (!(reduced_[p] < heap.front() && reduced_[p] + swing(p) < heap.front())) continue;
      std::pop_heap(heap.begin(), heap.end());
      heap.back() = reduced_[p] + swing(p);
      std::push_heap(heap.begin(), heap.end());
    }
    return heap.front();
  }

  /// A limit on the c-transform within the box, from terms that are rounded down to powers of two. With
  /// their mean target as the reference, Jensen's inequality says that their sum is least at the centre.
  double highest_transform(Index favourite) {
    constexpr double kLeastExponent = -12;
    const auto highest = [&](Index p) { return kBilinear ? reduced_[p] : reduced_[p] + swings_[p]; };
    const double per_cost = 1 / (screen_.epsilon_ * std::numbers::ln2);
    const double base = highest(favourite);
    double sum = 1;
    Box::Corner moment = Box::Corner::Zero(dimension());
    for (Index p = 0; p < reduced_.size(); ++p) {
      const double exponent = (base - highest(p)) * per_cost;
      if (!(exponent > kLeastExponent) || p == favourite) continue;
      const auto whole = static_cast<std::int64_t>(std::min(exponent, 0.0) + 1023);
      const auto term = std::bit_cast<double>(whole << 52);
      sum += term;
      for (Index k = 0; kBilinear && k < dimension(); ++k) moment[k] += term * (point(p)[k] - reference_[k]);
    }
    reference_ += moment / sum;
    return base - screen_.epsilon_ * std::log(sum);
  }

  const Screen& screen_;
  const F& formula_;
  const Targets& candidates_;
  Box::Corner centre_;
  Box::Corner half_;
  Box::Corner reference_;
  Vector reduced_;
  Vector swings_;
};

bool Screen::takes(const Cost& cost, Index dimension) {
  if (cost.kind() != Cost::Kind::built_in || dimension > kMostSpatialDimension) return false;
  bool bounded = false;
  scalar::visit_formula(
      cost, [&]<class F>(const F&) { bounded = F::kProduct > 0 ? cost.power() == 1 : F::kDegree <= 1; });
  return bounded;
}

Screen::Screen(const Measure& target, const Cost& cost) : cost_(cost) {
  const Matrix points = scalar::embed_points(cost, target.batch().point_matrix());
  dimension_ = points.cols();
  table_.resize(target.size(), dimension_ + 2);
  table_.leftCols(dimension_) = points;
  table_.col(dimension_ + 1) = Vector(target.weights.array().max(std::numeric_limits<double>::min()).log());
  for (Index j = 0; j < target.size(); ++j) {
    if (target.weights[j] > 0) all_.push_back(static_cast<std::int32_t>(j));
  }
  constexpr Index kSample = 768;
  const Index stride = divide_up(std::ssize(all_), kSample);
  for (Index p = 0; p < std::ssize(all_); p += stride) sample_.push_back(all_[p]);
}

void Screen::set_potential(const Vector& potential, double epsilon) {
  epsilon_ = epsilon;
  table_.col(dimension_) = potential + epsilon * table_.col(dimension_ + 1);
}

Screen::Kept Screen::keep(const Box& rows, const Targets& candidates, const Need& need) const {
  Kept kept;
  scalar::visit_formula(cost_, [&]<class F>(const F& formula) {
    if constexpr (F::kSquares > 0) {
      if (dimension_ == 2) return void(kept = Trial<F, 2>(*this, formula, rows, candidates).keep(need));
      if (dimension_ == 3) return void(kept = Trial<F, 3>(*this, formula, rows, candidates).keep(need));
    }
    kept = Trial<F, 0>(*this, formula, rows, candidates).keep(need);
  });
  return kept;
}

double Screen::kept_share(const Box& rows, Need need) const {
  const Index stride = divide_up(std::ssize(all_), std::ssize(sample_));
  need = {divide_up(need.best, stride), need.least_ratio * stride};
  return static_cast<double>(keep(rows, sample_, need).positions.size()) / sample_.size();
}

}  // namespace stot::spatial
