#pragma once

// Small problems, and the comparison of a back end with the reference on them.

#include <gtest/gtest.h>

#include "stot/core/backend.h"
#include "support/clouds.h"

namespace stot::testing {

/// Every output of a sweep.
struct Swept {
  Vector transform, entropy, probe_cost, mass, squared_mass;
  IndexVector favourite, drawn;
  Matrix shares, averages;
  Rounding rounding;
};

struct Scene {
  Measure source;
  Measure target;
  Cost cost;
  Vector potential;
  double epsilon = 0;
  Matrix values;
  double softness = std::numeric_limits<double>::infinity();

  std::unique_ptr<Backend> backend(Device device, Precision precision) const {
    auto made = make_backend(device, target, cost, source.points.colwise().mean());
    made->set_precision(precision);
    made->set_potential(potential, epsilon);
    return made;
  }

  Vector uniforms() const { return Vector::LinSpaced(source.size(), 0.013, 0.987); }

  Swept sweep(Backend& engine) const {
    const Index n = source.size();
    const Index m = target.size();
    Swept out{Vector(n),      Vector(n),      Vector(n),    Vector::Zero(m),         Vector::Zero(m),
              IndexVector(n), IndexVector(n), Matrix(n, m), Matrix(n, values.cols())};
    const Vector draws = uniforms();
    engine.sweep(source.batch(), {.transform = out.transform.data(),
                                  .entropy = out.entropy.data(),
                                  .favourite = out.favourite.data(),
                                  .shares = out.shares.data(),
                                  .values = &values,
                                  .averages = out.averages.data(),
                                  .probe = &target.weights,
                                  .probe_cost = out.probe_cost.data(),
                                  .uniforms = draws.data(),
                                  .drawn = out.drawn.data(),
                                  .mass = out.mass.data(),
                                  .squared_mass = out.squared_mass.data(),
                                  .softness = softness});
    out.rounding = engine.rounding();
    return out;
  }

  Matrix costs(Device device = Device::reference) const {
    Matrix all(source.size(), target.size());
    make_backend(device, target, cost)->costs(source.batch(), all.data());
    return all;
  }
};

/// `epsilon` is a share of the costs' spread. One target has no weight.
inline Scene make_scene(const std::string& cost, Index n, Index m, Index dimension, double epsilon) {
  if (cost == "haversine") dimension = 2;
  Scene scene{normal_measure(n, dimension, n, 1), normal_measure(m, dimension, m + 1000, 1),
              Cost::parse(cost)};
  scene.source.points.array() += 0.5;
  if (m > 2) scene.target.weights[m / 2] = 0;
  scene.target.weights /= scene.target.weights.sum();
  const double spread = scene.costs().cwiseAbs().mean() + 0.01;
  scene.potential = 0.1 * spread * normal_points(m, 1, 5);
  scene.epsilon = epsilon * spread;
  scene.values = normal_points(m, m % 2 == 0 ? 3 : 70, 6).array() + 10;
  return scene;
}

inline void expect_agreement(const Scene& scene, const Swept& expected, Precision precision,
                             Device device = Device::cpu) {
  const Swept actual = scene.sweep(*scene.backend(device, precision));
  const Matrix costs = scene.costs();
  // The back end's own error limit must hold, and must not be slack enough to hide a fault.
  const double scale = costs.cwiseAbs().maxCoeff() + scene.potential.cwiseAbs().maxCoeff() + scene.epsilon;
  const double limit = actual.rounding.absolute +
                       (actual.rounding.relative + expected.rounding.relative) * scale +
                       expected.rounding.absolute;
  ASSERT_LE(limit, (precision == Precision::float32 ? 2e-4 : 1e-12) * scale);
  EXPECT_LE((actual.transform - expected.transform).cwiseAbs().maxCoeff(), limit);
  EXPECT_LE((actual.probe_cost - expected.probe_cost).cwiseAbs().maxCoeff(), 4 * limit);
  const double share_limit = scene.epsilon > 0 ? 4 * limit / scene.epsilon : 1e-14;
  EXPECT_LE((actual.shares - expected.shares).cwiseAbs().rowwise().sum().maxCoeff(), share_limit);
  EXPECT_LE((actual.mass - expected.mass).lpNorm<1>(), share_limit * expected.mass.sum());
  EXPECT_LE((actual.squared_mass - expected.squared_mass).lpNorm<1>(),
            2 * share_limit * expected.squared_mass.sum());
  EXPECT_LE((actual.entropy - expected.entropy).cwiseAbs().maxCoeff(), 10 * share_limit);
  EXPECT_LE((actual.averages - expected.averages).cwiseAbs().maxCoeff(), 20 * share_limit);
  EXPECT_EQ(actual.favourite, expected.favourite);
  for (Index i = 0; i < scene.source.size(); ++i) {
    const double before = expected.shares.row(i).head(actual.drawn[i]).sum();
    EXPECT_GT(expected.shares(i, actual.drawn[i]), 0);
    EXPECT_LE(before, scene.uniforms()[i] + share_limit);
    EXPECT_GE(before + expected.shares(i, actual.drawn[i]), scene.uniforms()[i] - share_limit);
  }
  if (scene.target.size() > 2) {
    EXPECT_EQ(actual.mass[scene.target.size() / 2], 0);
  }
}

/// Only the transform and the mass, which may take other paths than all outputs together.
inline Swept lean_sweep(const Scene& scene, Backend& backend, const Batch& rows, Sketch* sketch = nullptr) {
  Swept out{.transform = Vector(rows.size), .mass = Vector::Zero(scene.target.size())};
  backend.sweep(rows, {.transform = out.transform.data(),
                       .mass = out.mass.data(),
                       .sketch = sketch,
                       .softness = scene.softness});
  out.rounding = backend.rounding();
  return out;
}

/// Clouds on which rounding errors add up: a cost's terms have one sign, or are all equal.
inline std::vector<Scene> scenes_of_like_terms(const std::string& cost, Index dimension) {
  constexpr Index kSize = 40;
  const Matrix normal = normal_points(kSize, dimension, 1);
  const Matrix signs = normal.array().sign();
  const Matrix level = Vector::LinSpaced(kSize, 1, 1.001).replicate(1, dimension);
  Matrix one_long = normal;
  one_long.col(0) = 10 * std::sqrt(static_cast<double>(dimension)) * signs.col(0);
  const std::array<std::pair<Matrix, Matrix>, 4> pairs{
      {{normal.rowwise().normalized(), normal.rowwise().normalized()},
       {signs, signs},
       {one_long, one_long},
       {-level, level}}};
  const Vector weights = Vector::Constant(kSize, 1.0 / kSize);
  std::vector<Scene> scenes;
  for (const auto& [x, y] : pairs) {
    for (const double scale : {0.37, 0.83})
      scenes.push_back({{scale * x, weights}, {scale * y, weights}, Cost::parse(cost), Vector::Zero(kSize)});
  }
  return scenes;
}

/// The exponentials of a row are all equal but one.
inline Scene scene_of_like_shares(Index targets, double epsilon) {
  Scene scene{normal_measure(6, 3, 1, 0), normal_measure(targets, 3, 2, 0), Cost(), Vector::Zero(targets),
              epsilon};
  scene.target.points.setZero();
  scene.potential[targets - 1] = epsilon / 3;
  return scene;
}

inline void expect_within_rounding(const Scene& scene, Device device) {
  const Batch rows = scene.source.batch();
  const Swept expected = lean_sweep(scene, *scene.backend(Device::reference, Precision::float64), rows);
  const Swept actual = lean_sweep(scene, *scene.backend(device, Precision::float32), rows);
  const double scale = expected.transform.cwiseAbs().maxCoeff();
  const double limit = actual.rounding.absolute + 2 * actual.rounding.relative * scale;
  EXPECT_LE((actual.transform - expected.transform).cwiseAbs().maxCoeff(), limit)
      << scene.cost.name() << " in dimension " << scene.source.dimension() << ", epsilon " << scene.epsilon;
}

inline void expect_rounding_limit_where_errors_add_up(Device device) {
  for (const char* cost : {"sqeuclidean", "cosine", "cityblock", "euclidean"}) {
    for (const Index dimension : {3, 32, 128, 129, 784}) {
      for (const Scene& scene : scenes_of_like_terms(cost, dimension)) expect_within_rounding(scene, device);
    }
  }
  for (const Index targets : {100, 1024, 5000})
    expect_within_rounding(scene_of_like_shares(targets, 1000), device);
}

inline void expect_unbiased_sketch(const Scene& scene, const Swept& plan, Device device,
                                   Precision precision) {
  constexpr int kDraws = 300;
  const auto backend = scene.backend(device, precision);
  Vector mass = Vector::Zero(scene.target.size());
  Vector variance = Vector::Zero(scene.target.size());
  for (std::uint64_t key = 0; key < kDraws; ++key) {
    Sketch sketch;
    backend->sweep(scene.source.batch(), {.sketch = &sketch, .sketch_rule = {.density = 4, .key = key}});
    for (size_t row = 0, entry = 0; row < sketch.row_ends.size(); ++row) {
      for (; entry < sketch.row_ends[row]; ++entry) {
        const double part = sketch.row_weights[row] * sketch.entries[entry].share / kDraws;
        mass[sketch.entries[entry].target] += part;
        variance[sketch.entries[entry].target] += part * part;
      }
    }
  }
  EXPECT_NEAR(mass.sum(), 1, 0.02);
  EXPECT_LT((mass - plan.mass).squaredNorm(), 1.3 * variance.sum());
}

}  // namespace stot::testing
