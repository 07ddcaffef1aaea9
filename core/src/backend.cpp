#include <fmt/format.h>

#include "backends.h"
#include "cuda_entry.h"
#include "stot/core/error.h"

namespace stot {
namespace {

template <class T>
void advance_output(T*& output, Index count) {
  if (output != nullptr) output += count;
}

}  // namespace

Sweep Sweep::from_row(Index first, Index target_count) const {
  Sweep rest = *this;
  advance_output(rest.transform, first);
  advance_output(rest.entropy, first);
  advance_output(rest.favourite, first);
  advance_output(rest.shares, first * target_count);
  advance_output(rest.averages, values != nullptr ? first * values->cols() : 0);
  advance_output(rest.probe_cost, first);
  advance_output(rest.uniforms, first);
  advance_output(rest.drawn, first);
  return rest;
}

TopK TopK::from_row(Index first) const {
  TopK rest = *this;
  advance_output(rest.ceilings, first);
  advance_output(rest.targets, first * k);
  advance_output(rest.reduced_costs, first * k);
  return rest;
}

std::unique_ptr<Backend> make_backend(Device device, const Measure& target, const Cost& cost,
                                      const Vector& row_centre) {
  if (target.size() > std::numeric_limits<std::int32_t>::max() / 2) {
    throw InputError(fmt::format("the cloud in memory has {} points, and the limit is 2^30", target.size()));
  }
  if (device == Device::cuda) return make_cuda_backend(target, cost, row_centre);
  return device == Device::reference ? make_reference_backend(target, cost)
                                     : make_spatial_backend(target, cost, row_centre);
}

void call_custom_cost(const Cost& cost, const Cost::PointsView& x, const Cost::PointsView& y,
                      Eigen::Ref<Matrix> costs) {
  cost.tile()(x, y, costs);
  if (!std::isfinite(costs.sum())) {
    throw InputError(fmt::format("the cost '{}' gave a NaN or infinite value", cost.name()));
  }
}

Rounding float64_rounding(const Cost& cost, Index dimension, double epsilon, double largest_product) {
  constexpr double kUnit = std::numeric_limits<double>::epsilon();
  const double relative = kUnit * cost.power() * (8 + static_cast<double>(dimension) / 2);
  // The logarithms of the weights enter the scores times epsilon. Only signed terms cancel within a cost.
  constexpr double kLargestLogarithm = 32;
  const bool cancels = cost.kind() == Cost::Kind::built_in && !cost.is_non_negative();
  const double absolute = kUnit * kLargestLogarithm * epsilon + (cancels ? relative * largest_product : 0);
  return {.absolute = absolute, .relative = relative, .usual = absolute};
}

}  // namespace stot
