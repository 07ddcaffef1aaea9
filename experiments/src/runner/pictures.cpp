#include "runner/pictures.h"

#include <algorithm>
#include <numeric>

#include "runner/datasets.h"
#include "stot/core/backend.h"
#include "stot/core/survey.h"

namespace stot {
namespace {

constexpr Index kPlanPixels = 256;
constexpr Index kPlanePixels = 250;
constexpr Index kCloudRows = 1500;
constexpr Index kSharesPerSweep = Index{1} << 22;

/// Deals a cloud's rows into the pixels along one side of a picture.
struct PixelRows {
  explicit PixelRows(const Measure& cloud)
      : pixel(cloud.size()), rows(Vector::Zero(std::min(cloud.size(), kPlanPixels))) {
    std::vector<Index> order(cloud.size());
    std::iota(order.begin(), order.end(), 0);
    if (cloud.dimension() == 1)
      std::ranges::stable_sort(order, {}, [&](Index i) { return cloud.points(i, 0); });
    for (Index rank = 0; rank < cloud.size(); ++rank) {
      pixel[order[rank]] = rank * rows.size() / cloud.size();
      rows[pixel[order[rank]]] += 1;
    }
  }

  std::vector<Index> pixel;  ///< Of each row.
  Vector rows;               ///< In each pixel.
};

std::unique_ptr<Backend> solved_backend(const Solution& solution, const Measure& target) {
  std::unique_ptr<Backend> backend = make_backend(Device::cpu, target, solution.problem.cost);
  backend->set_potential(solution.result.potential, solution.problem.epsilon);
  return backend;
}

}  // namespace

void picture_plan(const Solution& solution, const Runtime& runtime, Arrays& arrays) {
  const Problem& problem = solution.problem;
  if (!problem.source->info().rows) throw InputError("a figure of the plan needs a finite source");
  const Measure source = load_measure(problem.source, problem.cost, "source", runtime);
  const Measure target = load_measure(problem.target, problem.cost, "target", runtime);
  const PixelRows down(source);
  const PixelRows across(target);
  Matrix picture = Matrix::Zero(down.rows.size(), across.rows.size());
  const auto add = [&](Index i, Index j, double mass) {
    picture(down.pixel[i], across.pixel[j]) +=
        mass / (down.rows[down.pixel[i]] * across.rows[across.pixel[j]]);
  };
  const SparsePlan& plan = solution.result.plan;
  for (Index k = 0; k < plan.mass.size(); ++k) add(plan.row[k], plan.col[k], plan.mass[k]);
  if (plan.mass.size() == 0) {
    const std::unique_ptr<Backend> backend = solved_backend(solution, target);
    Matrix shares(std::min(source.size(), divide_up(kSharesPerSweep, target.size())), target.size());
    Vector transform(shares.rows());
    for (Index first = 0; first < source.size(); first += shares.rows()) {
      runtime.check_cancelled();
      const Batch batch = source.batch().slice({first, std::min(shares.rows(), source.size() - first)});
      backend->sweep(batch, {.transform = transform.data(), .shares = shares.data()});
      for (Index i = 0; i < batch.size; ++i) {
        const double mass = batch.weights[i] * std::exp(-transform[i] / problem.unbalanced.source);
        for (Index j = 0; j < target.size(); ++j) add(first + i, j, mass * shares(i, j));
      }
    }
  }
  arrays["plan"] = std::move(picture);
}

void picture_plane(const Solution& solution, const Runtime& runtime, Arrays& arrays) {
  const Problem& problem = solution.problem;
  if (problem.target->info().dimension != 2)
    throw InputError("cells and c-transforms are drawn for points in 2-D");
  const Measure target = load_measure(problem.target, problem.cost, "target", runtime);
  const Matrix sample = typical_rows(problem.source, kCloudRows, runtime);
  Matrix frame(2, 2);
  for (Index k = 0; k < 2; ++k) {
    const double low = std::min(sample.col(k).minCoeff(), target.points.col(k).minCoeff());
    const double high = std::max(sample.col(k).maxCoeff(), target.points.col(k).maxCoeff());
    const double margin = high > low ? 0.03 * (high - low) : 0.5;
    frame.col(k) << low - margin, high + margin;
  }
  const std::unique_ptr<Backend> backend = solved_backend(solution, target);
  Measure line{Matrix(kPlanePixels, 2), Vector::Ones(kPlanePixels)};
  line.points.col(0).setLinSpaced(frame(0, 0), frame(1, 0));
  Matrix transform(kPlanePixels, kPlanePixels);
  IndexMatrix cells(kPlanePixels, kPlanePixels);
  for (Index i = 0; i < kPlanePixels; ++i) {
    runtime.check_cancelled();
    line.points.col(1).setConstant(
        std::lerp(frame(0, 1), frame(1, 1), static_cast<double>(i) / (kPlanePixels - 1)));
    backend->sweep(line.batch(), {.transform = transform.row(i).data(), .favourite = cells.row(i).data()});
  }
  arrays["cells"] = cells.cast<double>();
  arrays["transform"] = std::move(transform);
  arrays["frame"] = std::move(frame);
  arrays["sites"] = target.points;
}

void picture_cloud(const std::string& name, const SourcePtr& cloud, const Runtime& runtime, Arrays& arrays) {
  if (cloud->info().dimension < 2) return;
  const bool small = cloud->info().rows.value_or(kCloudRows + 1) <= kCloudRows;
  const Matrix rows =
      small ? load_measure(cloud, Cost(), name, runtime).points : typical_rows(cloud, kCloudRows, runtime);
  arrays[std::string(kCloudPrefix) + name] = rows.leftCols(2);
}

}  // namespace stot
