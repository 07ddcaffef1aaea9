// The times that gpu.py cannot take from outside: a solve and single passes, with the card already open.
//
//     gpu_benchmark SOURCE TARGET EPSILON MASS_FILE
//
// Prints JSON. MASS_FILE gets the potential and then the mass of the timed pass, as raw float64.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "stot/core/backend.h"
#include "stot/core/survey.h"
#include "stot/io/open.h"
#include "stot/solvers/solve.h"

namespace stot {
namespace {

/// The median of a few runs, after one to warm up.
double median_seconds(int runs, const std::function<void()>& work) {
  work();
  std::vector<double> seconds(runs);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[runs / 2];
}

void time_the_card(const char* source_file, const char* target_file, double epsilon, const char* mass_file) {
  const Measure source = load_measure(open_source(source_file), {}, "source");
  const Measure target = load_measure(open_source(target_file), {}, "target");
  const Problem problem{make_float_source(source.points.cast<float>()),
                        make_float_source(target.points.cast<float>()),
                        {},
                        epsilon};
  Result result;
  fmt::print("{{\"solve\": {}",
             median_seconds(3, [&] { result = solve(problem, {.runtime = {.device = Device::cuda}}); }));

  const auto backend = make_backend(Device::cuda, target, {}, source.points.colwise().mean());
  Vector transform(source.size());
  Vector mass(target.size());
  Sketch sketch;
  const auto time_pass = [&](std::string_view name, double at_epsilon, bool sketches) {
    fmt::print(", \"{}\": {}", name, median_seconds(5, [&] {
                 mass.setZero();
                 sketch.clear();
                 backend->set_potential(result.potential, at_epsilon);
                 backend->sweep(source.batch(), {.transform = transform.data(),
                                                 .mass = mass.data(),
                                                 .sketch = sketches ? &sketch : nullptr});
               }));
  };
  backend->remember_costs(source.size());
  time_pass("float64 pass", epsilon, false);
  backend->set_precision(Precision::float32);
  time_pass("pass from the host", epsilon, false);
  backend->remember_costs(source.size());
  time_pass("pass at epsilon 0", 0, false);
  time_pass("pass with sketch", epsilon, true);
  time_pass("pass", epsilon, false);
  fmt::print("}}\n");

  std::ofstream out(mass_file, std::ios::binary);
  for (const Vector* vector : {&result.potential, &mass})
    out.write(reinterpret_cast<const char*>(vector->data()), vector->size() * Index{sizeof(double)});
}

}  // namespace
}  // namespace stot

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("usage: gpu_benchmark SOURCE TARGET EPSILON MASS_FILE");
  stot::time_the_card(argv[1], argv[2], std::stod(argv[3]), argv[4]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
