#include "sliced/slice.h"

#include <cmath>

#include "stot/core/random.h"

namespace stot::sliced {
namespace {

SourcePtr as_source(const Shadow& shadow) {
  return view_source(shadow.positions.data(), std::ssize(shadow.positions), 1,
                     shadow.weights != nullptr ? *shadow.weights : Vector(), "a projection");
}

Distance measure_by_base(Shadow& source, Shadow& target, const DistanceOptions& options) {
  const double p = options.p.value_or(2);
  if (options.base == "wasserstein") return {.value = quantile_cost(source, target, p, options.gradients)};

  DistanceOptions base{.kind = options.base, .gradients = options.gradients, .solver = options.solver};
  base.solver.on_progress = {};
  base.solver.runtime.threads = 0;
  // MMD is taken as its square, which is smooth at zero.
  double power = p;
  if (options.base == "mmd") {
    base.kernel = options.kernel;
    base.bandwidth = options.bandwidth;
    base.root = false;
    power /= 2;
  } else {
    base.p = p;
    base.epsilon = options.epsilon;
  }
  Distance slice = distance(as_source(source), as_source(target), base);
  const double divergence = std::max(slice.value, 0.0);
  slice.value = std::pow(divergence, power);
  if (options.gradients) {
    const double slope = divergence > 0 ? power * slice.value / divergence : 0;
    const auto chain = [slope](const CloudGradient& gradient, Shadow& shadow) {
      shadow.position_gradient = slope * gradient.points.col(0);
      shadow.weight_gradient = slope * gradient.weights;
    };
    chain(slice.gradients.source, source);
    chain(slice.gradients.target, target);
    slice.gradients = {};
  }
  return slice;
}

/// Copies of a shadow's points, each with its own noise.
class NoisyShadow {
 public:
  NoisyShadow(Shadow& clean, Index copies, const Vector& noise)
      : clean_(clean), size_(std::ssize(clean.positions)), positions_(noise.head(copies * size_)) {
    for (Index first = 0; first < positions_.size(); first += size_) {
      positions_.segment(first, size_) += Eigen::Map<const Vector>(clean.positions.data(), size_);
    }
    if (clean.weights != nullptr) weights_ = clean.weights->replicate(copies, 1);
    shadow_ = {{positions_.data(), positions_.data() + positions_.size()},
               clean.weights != nullptr ? &weights_ : nullptr};
  }

  Shadow& shadow() { return shadow_; }

  void hand_back_gradients() {
    clean_.position_gradient.setZero(size_);
    clean_.weight_gradient.setZero(size_);
    for (Index first = 0; first < positions_.size(); first += size_) {
      clean_.position_gradient += shadow_.position_gradient.segment(first, size_);
      clean_.weight_gradient += shadow_.weight_gradient.segment(first, size_);
    }
  }

 private:
  Shadow& clean_;
  Index size_;
  Vector positions_;
  Vector weights_;
  Shadow shadow_{};
};

}  // namespace

Distance measure_slice(Shadow& source, Shadow& target, const DistanceOptions& options,
                       std::uint64_t noise_key) {
  if (options.smooth == 0) return measure_by_base(source, target, options);

  // Both clouds draw on the same noise, so that equal clouds stay equal.
  const Index n = std::ssize(source.positions);
  const Index m = std::ssize(target.positions);
  Vector noise(std::max(n * copies_of(n, options), m * copies_of(m, options)));
  Random(noise_key).fill_normal({noise.data(), noise.data() + noise.size()});
  noise *= options.smooth;
  NoisyShadow x(source, copies_of(n, options), noise);
  NoisyShadow y(target, copies_of(m, options), noise);
  Distance slice = measure_by_base(x.shadow(), y.shadow(), options);
  if (options.gradients) {
    x.hand_back_gradients();
    y.hand_back_gradients();
  }
  return slice;
}

}  // namespace stot::sliced
