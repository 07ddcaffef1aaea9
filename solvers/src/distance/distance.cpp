#include "stot/solvers/distance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "distance/parts.h"
#include "stot/core/cost_gradient.h"
#include "stot/core/error.h"
#include "stot/solvers/sliced.h"

namespace stot {
namespace {

void require_choice(std::string_view option, const std::string& value,
                    const std::vector<std::string>& choices) {
  if (std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  throw InputError(fmt::format("unknown {} '{}'; there are {}", option, value, fmt::join(choices, ", ")));
}

void require_positive(std::string_view option, std::optional<double> value) {
  if (value && !(*value > 0 && std::isfinite(*value))) {
    throw InputError(fmt::format("{} must be positive and finite, not {}", option, *value));
  }
}

void check_ranges(const DistanceOptions& options) {
  constexpr Index kMostCount = 100'000'000;
  require_choice("kind", options.kind, distance_kinds());
  require_choice("base", options.base, {"wasserstein", "sinkhorn", "mmd"});
  require_choice("kernel", options.kernel, {"gaussian", "energy"});
  if (options.p && !(*options.p >= 1 && std::isfinite(*options.p))) {
    throw InputError(fmt::format("p must be finite and at least 1, not {}", *options.p));
  }
  if (!(options.smooth >= 0 && std::isfinite(options.smooth))) {
    throw InputError(fmt::format("smooth is a standard deviation, so it cannot be {}", options.smooth));
  }
  if (options.epsilon != 0 || options.kind == "sinkhorn" || options.base == "sinkhorn") {
    require_positive("the Sinkhorn divergence's epsilon", options.epsilon);
  }
  require_positive("bandwidth", options.bandwidth);
  for (const auto& [option, count] :
       {std::pair{"projections", options.projections}, std::pair{"smooth-samples", options.smooth_samples},
        std::pair{"smooth-draws", options.smooth_draws}}) {
    if (count < 1 || count > kMostCount) {
      throw InputError(fmt::format("{} must be from 1 to {}, not {}", option, kMostCount, count));
    }
  }
}

bool has_euclidean_ground(const DistanceOptions& options) {
  return !options.cost || options.cost->name() == "euclidean" || options.cost->name() == Cost().name();
}

/// An option that would be ignored is refused: the answer would not be the one that was meant.
void check_relevance(const DistanceOptions& options) {
  const std::string& kind = options.kind;
  const std::string& inner = kind == "sliced" ? options.base : kind;
  const auto refuse = [&](bool is_idle, std::string_view reason) {
    if (is_idle) throw InputError(fmt::format("{}; the kind is {}", reason, kind));
  };
  refuse(options.epsilon > 0 && inner != "sinkhorn", "epsilon is for the kind or base sinkhorn");
  refuse(options.kernel != "gaussian" && inner != "mmd", "kernel is for the kind or base mmd");
  refuse(options.bandwidth && (inner != "mmd" || options.kernel != "gaussian"),
         "bandwidth is for mmd's Gaussian kernel");
  refuse(options.base != "wasserstein" && kind != "sliced", "base is for the kind sliced");
  refuse(!has_euclidean_ground(options) && kind != "wasserstein" && kind != "sinkhorn",
         "cost is for the kinds wasserstein and sinkhorn");
  refuse(options.p.value_or(2) != 2 && (kind == "mmd" || kind == "bures"), "p must be 2");
  refuse(options.gradients && kind == "bures", "there are no gradients");
  if (options.gradients && options.cost) CostGradient::check(*options.cost);
}

Distance transport_value(const Problem& problem, const DistanceOptions& options) {
  const Result result = solve(problem, options.solver);
  options.solver.runtime.check_cancelled();
  Distance found{.value = result.value.value_or(std::nan("")),
                 .standard_error = result.value_stderr,
                 .stop_reason = result.stop_reason};
  if (found.value < 0 && problem.cost.is_non_negative()) found.value = 0;
  if (options.gradients) found.gradients = value_gradients(problem, result, options.solver.runtime);
  return found;
}

std::pair<Cloud, Cloud> load_clouds(const SourcePtr& source, const SourcePtr& target, const Cost& cost,
                                    const Runtime& runtime) {
  MemoryBudget budget(runtime.memory);
  Cloud x = load_cloud(source, cost, "source", runtime, budget);
  return {std::move(x), load_cloud(target, cost, "target", runtime, budget)};
}

Distance wasserstein_power(const SourcePtr& source, const SourcePtr& target, const Cost& cost,
                           const DistanceOptions& options) {
  if (options.smooth == 0) return transport_value({source, target, cost}, options);
  const auto [x, y] = load_clouds(source, target, cost, options.solver.runtime);
  Distance sampled = smoothed(x, y, options, [&](const Cloud& noisy_x, const Cloud& noisy_y) {
    Distance found = transport_value(
        {view_cloud(noisy_x, "the smoothed source"), view_cloud(noisy_y, "the smoothed target"), cost},
        options);
    found.gradients.source.weights /= noisy_x.total_weight;
    found.gradients.target.weights /= noisy_y.total_weight;
    return found;
  });
  if (!cost.is_convex_in_difference() || sampled.stop_reason != StopReason::converged) return sampled;
  // Both are too high on average, and in high dimension the sample's bias exceeds all that smoothing takes
  // off.
  Distance plain = transport_value({source, target, cost}, options);
  if (plain.stop_reason != StopReason::converged || sampled.value <= plain.value) return sampled;
  plain.standard_error = sampled.standard_error;
  return plain;
}

Distance sinkhorn_power(const SourcePtr& source, const SourcePtr& target, const Cost& cost,
                        const DistanceOptions& options) {
  const Runtime& runtime = options.solver.runtime;
  const auto [x, y] = load_clouds(source, target, cost, runtime);
  const auto suggestion = [&](const Cloud& from, const Cloud& to) {
    return suggest_epsilon({view_cloud(from, "the source"), view_cloud(to, "the target"), cost}, runtime);
  };
  const double epsilon = options.epsilon ? *options.epsilon : (suggestion(x, y) + suggestion(y, x)) / 2;
  Distance found = smoothed(x, y, options, [&](const Cloud& first, const Cloud& second) {
    return sinkhorn_divergence(first, second, cost, epsilon, options);
  });
  found.epsilon = epsilon;
  return found;
}

Distance mmd_power(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options) {
  const auto [x, y] = load_clouds(source, target, Cost(), options.solver.runtime);
  if (options.kernel == "energy") {
    return smoothed(x, y, options, [&](const Cloud& first, const Cloud& second) {
      return squared_mmd(first, second, std::nullopt, options);
    });
  }
  // Smoothing both clouds is the same as widening and lowering the kernel.
  const double bandwidth = options.bandwidth ? *options.bandwidth : median_distance(x, y);
  const double widened = std::hypot(bandwidth, std::sqrt(2.0) * options.smooth);
  const double height = std::pow(bandwidth / widened, x.dimension());
  Distance found = squared_mmd(x, y, widened, options);
  found.value *= height;
  scale_gradients(found.gradients, height);
  found.bandwidth = bandwidth;
  return found;
}

void take_root(Distance& found, double p) {
  if (p == 1) return;
  const double power = std::max(found.value, 0.0);
  found.value = std::pow(power, 1 / p);
  const double slope = power > 0 ? found.value / (p * power) : 0;
  scale_gradients(found.gradients, slope);
  if (found.standard_error) {
    // The root's slope is unbounded near zero.
    found.standard_error = std::pow(power + *found.standard_error, 1 / p) - found.value;
  }
}

Distance measure_distance(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options) {
  Distance found;
  if (options.kind == "mmd") {
    found = mmd_power(source, target, options);
  } else if (options.kind == "bures") {
    found = squared_bures(source, target, options);
  } else if (options.kind == "sliced") {
    found = sliced_power(source, target, options);
    found.p = options.p.value_or(2);
  } else {
    const auto [cost, p] = powered_cost(options);
    found = (options.kind == "sinkhorn" ? sinkhorn_power : wasserstein_power)(source, target, cost, options);
    found.p = p;
  }
  if (options.root && options.kind != "sinkhorn") take_root(found, found.p.value_or(2));
  if (found.stop_reason == StopReason::converged && !std::isfinite(found.value)) {
    throw InputError("the distance is beyond the range of float64; rescale the points");
  }
  return found;
}

/// Up to this power, distances of any sensible size stay within float64.
constexpr double kGreatestPlainPower = 8;

/// Measures in units of the clouds' extent, in which no cost overflows.
Distance wasserstein_of_high_power(const SourcePtr& source, const SourcePtr& target,
                                   const DistanceOptions& asked) {
  DistanceOptions options = asked;
  const Cost ground = options.cost.value_or(Cost::parse("euclidean"));
  auto [x, y] = load_clouds(source, target, ground, options.solver.runtime);
  const auto lowest = [](const Cloud& cloud) -> Vector { return cloud.points.colwise().minCoeff(); };
  const auto highest = [](const Cloud& cloud) -> Vector { return cloud.points.colwise().maxCoeff(); };
  const double extent = ground.ceiling(lowest(x), highest(x), lowest(y), highest(y)) + options.smooth;
  const bool scales = ground.is_convex_in_difference() && ground.power() == 1 && std::isnormal(extent);
  const double unit = scales ? std::exp2(std::ceil(std::log2(extent))) : 1;
  options.smooth /= unit;
  const auto in_units = [&](const Cloud& cloud, const SourcePtr& given) {
    return make_source(cloud.points / unit, cloud.total_weight * cloud.weights, given->info().name);
  };
  Distance found = measure_distance(in_units(x, source), in_units(y, target), options);
  constexpr double kLeastTrustedPower = 1e-280;
  if (std::pow(found.value, *options.p) < kLeastTrustedPower) {
    const double p = *std::exchange(options.p, 1);
    if (measure_distance(in_units(x, source), in_units(y, target), options).value > 1e-14) {
      throw InputError(fmt::format("p = {} is too large for these clouds: the costs vanish in float64", p));
    }
  }
  found.value *= unit;
  if (found.standard_error) *found.standard_error *= unit;
  found.gradients.source.weights *= unit;
  found.gradients.target.weights *= unit;
  return found;
}

}  // namespace

void check_distance_options(const DistanceOptions& options) {
  check_ranges(options);
  check_relevance(options);
}

std::pair<Cost, double> powered_cost(const DistanceOptions& options) {
  const Cost ground = options.cost.value_or(Cost::parse("euclidean"));
  if (ground.name() == Cost().name()) {
    if (options.p.value_or(2) == 2) return {ground, 2};
    throw InputError(
        fmt::format("{} is the cost for p = 2; for p = {}, name euclidean", ground.name(), *options.p));
  }
  const bool is_metric = ground.is_non_negative() && ground.name() != "cosine" && ground.power() == 1;
  const double p = options.p.value_or(!options.cost || (is_metric && options.kind == "wasserstein") ? 2 : 1);
  return {ground.raised_to(p), p};
}

bool are_equal(const Measure& x, const Measure& y) {
  return x.size() == y.size() && x.points == y.points && x.weights == y.weights;
}

Distance zero_distance(const Measure& x, const Measure& y, const DistanceOptions& options) {
  if (!options.gradients) return {};
  const auto flat = [](const Measure& cloud) {
    return CloudGradient{Matrix::Zero(cloud.size(), cloud.dimension()), Vector::Zero(cloud.size())};
  };
  return {.gradients = {flat(x), flat(y)}};
}

std::vector<std::string> distance_kinds() { return {"wasserstein", "sinkhorn", "sliced", "mmd", "bures"}; }

Distance distance(const SourcePtr& source, const SourcePtr& target, const DistanceOptions& options) {
  check_distance_options(options);
  check_same_dimension(*source, *target);
  Distance found;
  with_threads(options.solver.runtime.threads, [&] {
    const bool is_high_power =
        options.kind == "wasserstein" && options.root && options.p > kGreatestPlainPower;
    found = (is_high_power && source->info().rows ? wasserstein_of_high_power : measure_distance)(
        source, target, options);
  });
  return found;
}

}  // namespace stot
