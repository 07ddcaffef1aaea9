#include "distance/polisher.h"

#include <numeric>

namespace stot {

Polisher::Polisher(const Measure& source, Sweeper& sweeper, double epsilon, const Vector& potential)
    : source_(source),
      sweeper_(sweeper),
      epsilon_(epsilon),
      sinkhorn_scale_(
          sweeper.target().weights.unaryExpr([=](double b) { return b > 1e-200 ? epsilon / b : 0; })),
      radius_(epsilon),
      here_(measure(potential)) {}

Polisher::Point Polisher::measure(Vector potential) {
  const Vector& weights = sweeper_.target().weights;
  Vector transform(source_.size());
  Vector mass = Vector::Zero(weights.size());
  sweeper_.set_potential(potential, epsilon_, 0);
  sweeper_.sweep(source_.batch(), {.transform = transform.data(), .mass = mass.data()});
  const double value = source_.weights.dot(transform) + weights.dot(potential);
  const double magnitude = source_.weights.dot(transform.cwiseAbs()) + weights.dot(potential.cwiseAbs());
  // A constant changes nothing, so rounding must not suggest one.
  return {std::move(potential), weights - mass / mass.sum() * weights.sum(), value,
          1e-13 * (magnitude + epsilon_)};
}

Vector Polisher::direction() const {
  Vector direction = here_.gradient;
  std::vector<double> parts(secants_.size());
  for (Index k = std::ssize(secants_) - 1; k >= 0; --k) {
    parts[k] = secants_[k].step.dot(direction) / secants_[k].step.dot(secants_[k].fall);
    direction -= parts[k] * secants_[k].fall;
  }
  direction.array() *= sinkhorn_scale_.array();
  for (Index k = 0; k < std::ssize(secants_); ++k) {
    const auto& [step, fall] = secants_[k];
    direction += (parts[k] - fall.dot(direction) / step.dot(fall)) * step;
  }
  return direction;
}

void Polisher::step() {
  constexpr size_t kMostSecants = 12;
  Vector step = direction();
  const double length = step.lpNorm<Eigen::Infinity>();
  if (length > radius_) step *= radius_ / length;
  Point there = measure(here_.potential + step);
  Vector fall = here_.gradient - there.gradient;
  // Where rounding hides the gain, the slopes at both ends still show it.
  double gain = there.value - here_.value;
  if (std::abs(gain) <= here_.rounding) gain = step.dot(here_.gradient + there.gradient) / 2;
  const double promise = step.dot(here_.gradient);
  if (step.dot(fall) > 1e-12 * promise && promise > 0) secants_.push_back({std::move(step), std::move(fall)});
  if (secants_.size() > kMostSecants) secants_.pop_front();
  // A step that overshot gained nothing, but it shows that there is something to gain.
  gains_.push_back(gain > 0 ? gain : std::abs(promise) / 2);
  if (gain > 0) {
    here_ = std::move(there);
    radius_ = std::max(radius_, 4 * std::min(length, radius_));
  } else {
    radius_ = std::min(length, radius_) / 2;
  }
}

double Polisher::recent_gain() const {
  constexpr Index kLeastSteps = 3;
  if (std::ssize(gains_) < kLeastSteps) return std::numeric_limits<double>::infinity();
  return std::accumulate(gains_.end() - std::max(kLeastSteps, std::ssize(gains_) / 3), gains_.end(), 0.0);
}

}  // namespace stot
