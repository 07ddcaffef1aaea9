// Prints the seconds that one feature takes through the C++ interface, from points in memory. corners.py
// runs it.

#include <fmt/format.h>

#include <chrono>
#include <map>

#include "stot/core/survey.h"
#include "stot/io/open.h"
#include "stot/solvers/adapt.h"
#include "stot/solvers/distance.h"
#include "stot/solvers/transport.h"

namespace {

/// Short runs are repeated, and the best counts.
double best_seconds(const std::function<void()>& work) {
  double best = std::numeric_limits<double>::infinity();
  double total = 0;
  for (int runs = 0; total < (runs < 3 ? 1 : 0.05); ++runs) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

stot::SourcePtr in_memory(const std::string& file) {
  return stot::make_source(stot::load_measure(stot::open_source(file), {}, "input", {}).points);
}

double time_feature(const std::string& feature, const stot::Problem& problem, double mean_cost) {
  const stot::SourcePtr& x = problem.source;
  const stot::SourcePtr& y = problem.target;
  const double epsilon = problem.epsilon;
  const stot::Result solved = feature == "map" ? stot::solve(problem) : stot::Result{};
  const stot::IndexVector labels = stot::IndexVector::Zero(*x->info().rows);
  const std::map<std::string, std::function<void()>> features = {
      {"exact",
       [&] {
         stot::solve({x, y});
       }},
      {"entropic", [&] { stot::solve(problem); }},
      {"unbalanced",
       [&] {
         stot::solve({x, y, {}, epsilon, {mean_cost, mean_cost}});
       }},
      {"divergence", [&] { stot::distance(x, y, {.kind = "sinkhorn", .epsilon = epsilon}); }},
      {"gradient",
       [&] { stot::distance(x, y, {.kind = "sinkhorn", .epsilon = epsilon, .gradients = true}); }},
      {"sliced", [&] { stot::distance(x, y, {.kind = "sliced"}); }},
      {"mmd", [&] { stot::distance(x, y, {.kind = "mmd", .bandwidth = std::sqrt(mean_cost) / 2}); }},
      {"bures", [&] { stot::distance(x, y, {.kind = "bures"}); }},
      {"map", [&] { stot::Transport(problem, solved).map(*x); }},
      {"adapt", [&] { stot::classify(stot::adapt(x, labels, y, {.epsilon = mean_cost / 10}), *y); }}};
  return best_seconds(features.at(feature));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() != 6)
    throw std::runtime_error("usage: library_benchmark FEATURE SOURCE TARGET EPSILON MEAN_COST");
  const stot::Problem problem{in_memory(words[2]), in_memory(words[3]), {}, std::stod(words[4])};
  fmt::print("{}\n", time_feature(words[1], problem, std::stod(words[5])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
