#include "semi_dual/start.h"

#include <algorithm>

namespace stot {
namespace {

double middle_value(Vector values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

/// The middle value of each column of a few rows. Whole rows are compared, which takes no branches.
Eigen::RowVectorXd middle_row(Matrix rows) {
  const Index middle = rows.rows() / 2;
  for (Index i = 0; i <= middle; ++i) {
    for (Index other = i + 1; other < rows.rows(); ++other) {
      double* __restrict low = rows.row(i).data();
      double* __restrict high = rows.row(other).data();
      for (Index k = 0; k < rows.cols(); ++k) {
        const double a = low[k];
        const double b = high[k];
        low[k] = a < b ? a : b;
        high[k] = b < a ? a : b;
      }
    }
  }
  return rows.row(middle);
}

/// The mean of the rows, without those that lie far out.
Vector robust_centre(const Matrix& points) {
  constexpr double kFar = 20;
  constexpr Index kMiddleRows = 9;
  const Index few = std::min(kMiddleRows, points.rows());
  const auto some = Eigen::seqN(points.rows() / few / 2, few, points.rows() / few);
  const Eigen::RowVectorXd middle = middle_row(points(some, Eigen::all));
  Vector distances(points.rows());
  for (Index i = 0; i < points.rows(); ++i) distances[i] = (points.row(i) - middle).lpNorm<1>();
  const double reach = kFar * middle_value(distances);
  Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(points.cols());
  for (Index i = 0; i < points.rows(); ++i) {
    if (distances[i] <= reach) sum += points.row(i) - middle;
  }
  return middle + sum / (distances.array() <= reach).count();
}

/// `reduced` holds C_ij - g_j for some rows and targets.
double typical_spread(Matrix reduced) {
  for (auto row : reduced.rowwise()) row.array() -= row.minCoeff();
  const double middle = middle_value(Eigen::Map<const Vector>(reduced.data(), reduced.size()));
  return middle > 0 ? middle : reduced.mean();
}

std::vector<Index> evenly_spaced(Index count, Index size) {
  std::vector<Index> chosen(std::min(count, size));
  for (Index i = 0; i < std::ssize(chosen); ++i) chosen[i] = (2 * i + 1) * size / (2 * std::ssize(chosen));
  return chosen;
}

/// c(centre of x, y) - c(centre of y, y) + c(y, y) / 2. For the quadratic costs, that is the optimum
/// between a cloud and a shifted copy of it.
Vector shift_potential(const Cost& cost, const Matrix& rows, const Measure& target) {
  const Index dimension = target.dimension();
  const Vector from = robust_centre(rows);
  const Vector to = robust_centre(target.points(evenly_spaced(rows.rows(), target.size()), Eigen::all));
  Vector potential = Vector::Zero(target.size());
  if (!cost.objection(from.data(), dimension).empty() || !cost.objection(to.data(), dimension).empty())
    return potential;
  constexpr Index kPiece = 1024;
  const bool zero_on_diagonal = cost.is_non_negative();
  parallel_for(divide_up(target.size(), kPiece), [&](Index piece) {
    for (Index j = piece * kPiece; j < std::min(target.size(), (piece + 1) * kPiece); ++j) {
      const double* y = target.points.row(j).data();
      potential[j] = cost(from.data(), y, dimension) - cost(to.data(), y, dimension) +
                     (zero_on_diagonal ? 0 : cost(y, y, dimension) / 2);
    }
  });
  return potential;
}

Start start_from_points(SemiDual& problem) {
  constexpr Index kCentreRows = 128;
  constexpr Index kSpreadRows = 24;
  constexpr Index kSpreadTargets = 128;
  const Cost& cost = problem.task().problem.cost;
  const Measure& target = problem.target();
  const Matrix rows =
      sample_rows(problem.rows(), kCentreRows, problem.key("start"), problem.runtime()).measure.points;
  Start start{.potential = shift_potential(cost, rows, target)};

  const std::vector<Index> some_rows =
      evenly_spaced(std::clamp<Index>(problem.task().source.survey.rows / 24, 5, kSpreadRows), rows.rows());
  const std::vector<Index> some_targets = evenly_spaced(kSpreadTargets, target.size());
  Matrix reduced(some_rows.size(), some_targets.size());
  for (Index i = 0; i < reduced.rows(); ++i) {
    for (Index k = 0; k < reduced.cols(); ++k) {
      const Index j = some_targets[k];
      reduced(i, k) = cost(rows.row(some_rows[i]).data(), target.points.row(j).data(), target.dimension()) -
                      start.potential[j];
    }
  }
  start.spread = typical_spread(reduced);
  return start;
}

/// Without a geometry, each target starts from its typical cost, which is optimal at a large epsilon.
Start start_from_costs(SemiDual& problem) {
  const Index m = problem.target().size();
  const Index count = std::clamp<Index>((Index{1} << 19) / m, 3, 32);
  const RowSample sample = sample_rows(problem.rows(), count, problem.key("start"), problem.runtime());
  Matrix costs(sample.measure.size(), m);
  problem.backend().costs(sample.batch(), costs.data());
  for (auto row : costs.rowwise()) row.array() -= middle_value(row.transpose());
  Start start{.potential = robust_centre(costs)};
  start.spread = typical_spread(costs.rowwise() - start.potential.transpose());
  return start;
}

}  // namespace

Start find_start(SemiDual& problem) {
  Start start = problem.task().problem.cost.kind() == Cost::Kind::built_in ? start_from_points(problem)
                                                                           : start_from_costs(problem);
  // Only constrained marginals have to undo a shift.
  if (!problem.penalties().balanced()) start.potential.setZero();
  start.given = problem.task().options.initial_potential.size() > 0;
  if (start.given) start.potential = problem.from_user(problem.task().options.initial_potential);
  return start;
}

Vector textbook_start(SemiDual& problem) {
  const Vector& given = problem.task().options.initial_potential;
  return given.size() > 0 ? problem.from_user(given) : Vector::Zero(problem.target().size());
}

double first_epsilon(const Start& start, double final_epsilon) {
  constexpr double kShareOfSpread = 0.25;
  return start.given ? final_epsilon : halve_epsilon(2 * kShareOfSpread * start.spread, final_epsilon);
}

double halve_epsilon(double epsilon, double final_epsilon) {
  // A last stage that would change little is merged with the one before.
  constexpr double kNear = 1.3;
  return epsilon / 2 > kNear * final_epsilon ? epsilon / 2 : final_epsilon;
}

}  // namespace stot
