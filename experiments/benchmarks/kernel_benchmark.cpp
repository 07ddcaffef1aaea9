// The primitive's rate, in pairs a second and as a share of the roofline: (2 d + 24) / P seconds a pair,
// where P is the best float32 matrix-product rate measured here.
// Names read cost/precision/reducer/d/m.

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <fmt/format.h>

#include <chrono>

#include "backends.h"
#include "stot/core/instruction_sets.h"
#include "stot/core/pipeline.h"
#include "stot/core/random.h"

namespace stot {
namespace {

/// Floating-point operations a second of `multiply`, which does `pairs` inner products: the best of a few
/// runs.
double best_rate(double pairs, Index dimension, const std::function<void()>& multiply) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 4; ++run) {
    const auto start = std::chrono::steady_clock::now();
    multiply();
    fastest =
        std::min(fastest, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return 2 * pairs * dimension / fastest;
}

Measure random_cloud(Index rows, Index dimension, std::uint64_t seed) {
  Measure cloud{Matrix(rows, dimension), Vector::Constant(rows, 1.0 / rows)};
  Random(seed).fill_uniform({cloud.points.data(), static_cast<size_t>(cloud.points.size())});
  return cloud;
}

double openblas_rate() {
  constexpr int kSize = 3072;
  const std::vector<float> factor(size_t{kSize} * kSize, 1);
  std::vector<float> product(factor.size());
  return best_rate(product.size(), kSize, [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, kSize, kSize, kSize, 1, factor.data(), kSize,
                factor.data(), kSize, 0, product.data(), kSize);
  });
}

/// OpenBLAS falls back to narrower vectors on a processor that is newer than itself, and would then flatter
/// us.
double own_product_rate() {
  const Measure cloud = random_cloud(4096, 512, 3);
  const auto backend = make_cpu_backend(cloud, Cost::parse("dot"), {});
  backend->set_precision(Precision::float32);
  backend->set_potential(Vector::Zero(cloud.size()), 0);
  return best_rate(static_cast<double>(cloud.size()) * cloud.size(), cloud.dimension(),
                   [&] { backend->sweep(cloud.batch(), {}); });
}

struct Shape {
  std::string cost;
  Precision precision;
  std::string reducer;
  Index dimension;
  Index targets;
};

void run_primitive(benchmark::State& state, const Shape& shape, double gemm_rate) {
  const Index n = default_batch_rows(shape.dimension, shape.targets);
  const Measure rows = random_cloud(n, shape.dimension, 1);
  const Measure target = random_cloud(shape.targets, shape.dimension, 2);
  const Cost cost = Cost::parse(shape.cost);
  // The dense kernels alone: skipped pairs would count as work.
  const auto backend = make_cpu_backend(target, cost, {});
  backend->set_precision(shape.precision);
  const double typical_cost = std::abs(cost(rows.points.data(), target.points.data(), shape.dimension));
  const bool hard = shape.reducer == "argmin" || shape.reducer == "top16";
  backend->set_potential(Vector::Zero(shape.targets), hard ? 0 : 0.05 * typical_cost);

  constexpr Index kBest = 16;
  Vector transform(n * kBest);
  IndexVector best(n * kBest);
  Vector mass = Vector::Zero(shape.targets);
  Matrix averages(n, shape.dimension);
  Sketch sketch;
  Sweep sweep{.transform = transform.data(), .mass = mass.data()};
  if (shape.reducer == "sketch") sweep.sketch = &sketch;
  if (shape.reducer == "barycentre") sweep = {.values = &target.points, .averages = averages.data()};
  const auto once = [&] {
    sketch.clear();
    if (shape.reducer != "top16") return backend->sweep(rows.batch(), sweep);
    backend->top_k(rows.batch(), {.k = kBest, .targets = best.data(), .reduced_costs = transform.data()});
  };
  once();  // Touches the scratch memory.
  const auto start = std::chrono::steady_clock::now();
  while (state.KeepRunning()) once();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const double pairs = static_cast<double>(state.iterations()) * n * shape.targets;
  state.counters["pairs"] = {pairs, benchmark::Counter::kIsRate};
  state.SetLabel(fmt::format("{:.0f}% of the roofline",
                             100 * pairs * (2 * shape.dimension + 24) / gemm_rate / elapsed.count()));
}

void register_shapes(double gemm_rate) {
  for (const char* cost :
       {"sqeuclidean", "euclidean", "cityblock", "cosine", "dot", "minkowski:3", "haversine"}) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      for (const char* reducer : {"mass", "sketch", "argmin", "top16", "barycentre"}) {
        for (const Index dimension : {2, 3, 16, 64, 256, 784, 1024}) {
          if (cost == std::string("haversine") && dimension != 2) continue;
          for (const Index targets : {1000, 10000, 100000}) {
            const std::string name =
                fmt::format("{}/float{}/{}/d{}/m{}", cost, precision == Precision::float32 ? 32 : 64, reducer,
                            dimension, targets);
            benchmark::RegisterBenchmark(name.c_str(), run_primitive,
                                         Shape{cost, precision, reducer, dimension, targets}, gemm_rate)
                ->UseRealTime()
                ->Unit(benchmark::kMillisecond);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace stot

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const double own = stot::own_product_rate();
  const double openblas = stot::openblas_rate();
  benchmark::AddCustomContext("GFLOP/s", fmt::format("OpenBLAS {:.0f} ({}), stot {:.0f}", openblas / 1e9,
                                                     openblas_get_corename(), own / 1e9));
  benchmark::AddCustomContext("instruction set", std::string(stot::instruction_set()));
  stot::register_shapes(std::max(own, openblas));
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
