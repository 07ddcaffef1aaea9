// Moves one circle onto a larger one, with a source and a cost of its own, and checks the answer.

#include <stot/io/result_file.h>
#include <stot/solvers/solve.h>

#include <cmath>
#include <iostream>
#include <numbers>

namespace {

/// Evenly spaced points, computed on request and never stored.
class Circle final : public stot::Source {
 public:
  Circle(stot::Index rows, double radius)
      : info_{.name = "circle", .rows = rows, .dimension = 2}, radius_(radius) {}

  const stot::SourceInfo& info() const override { return info_; }

  void read(stot::RowRange rows, double* points) const override {
    for (stot::Index i = 0; i < rows.count; ++i) {
      const double angle = 2 * std::numbers::pi * double(rows.first + i) / double(*info_.rows);
      points[2 * i] = radius_ * std::cos(angle);
      points[2 * i + 1] = radius_ * std::sin(angle);
    }
  }

 private:
  stot::SourceInfo info_;
  double radius_;
};

void cubed_distance(const stot::Cost::PointsView& x, const stot::Cost::PointsView& y,
                    Eigen::Ref<stot::Matrix> costs) {
  for (stot::Index i = 0; i < x.rows(); ++i) {
    for (stot::Index j = 0; j < y.rows(); ++j) costs(i, j) = std::pow((x.row(i) - y.row(j)).norm(), 3);
  }
}

}  // namespace

int main() try {
  const stot::Problem problem{.source = std::make_shared<Circle>(200, 1.0),
                              .target = std::make_shared<Circle>(200, 3.0),
                              .cost = stot::Cost::custom("cubed distance", cubed_distance)};
  const stot::Result result = stot::solve(problem);
  stot::write_result("circles.h5", problem, result);

  // Every point moves straight out, by 2.
  std::cout << "value " << *result.value << " by " << result.method << "; the right value is 8\n";
  return result.converged() && std::abs(*result.value - 8) < 1e-8 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
