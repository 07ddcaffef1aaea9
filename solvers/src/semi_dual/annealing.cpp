#include "semi_dual/annealing.h"

#include "semi_dual/start.h"

namespace stot {

double step_length(const Vector& step, const Vector& weights) {
  constexpr double kNegligible = 0.01;
  return (weights.array() >= kNegligible / weights.size()).select(step.array().abs(), 0).maxCoeff();
}

bool is_at_limit(const Vector& sinkhorn_step, const Vector& correction, const Vector& weights) {
  constexpr double kNearUnderflow = 25;
  constexpr double kNearRadius = 6;
  return step_length(sinkhorn_step, weights) >= kNearUnderflow ||
         step_length(correction, weights) >= kNearRadius;
}

Annealing::Move Annealing::observe(const Step& step, double final_epsilon, Vector& potential) {
  constexpr double kShort = 4;
  constexpr double kVeryShort = 1;
  constexpr Index kMostSteps = 40;
  constexpr double kRise = 4;
  constexpr double kHighest = 1e290;
  ++steps_;
  steps_at_limit_ = step.at_limit ? steps_at_limit_ + 1 : 0;
  const bool lost = patience_ == 1 && step.marginal_error > kLostAbove;
  if ((lost || steps_at_limit_ >= patience_) && epsilon_ < kHighest) {
    rise(lost ? kLostRaise : kRise);
    return Move::rise;
  }
  constexpr Index kLaterPatience = 6;
  const bool settled = step.marginal_error < kAnnealBelow / care_ && step.length < kShort;
  if (settled) patience_ = std::max(patience_, kLaterPatience);
  if (epsilon_ == final_epsilon || (!settled && steps_ < kMostSteps)) return Move::stay;
  patience_ = std::max(patience_, kLaterPatience);
  fall(steps_ == 1 && step.length < kVeryShort, final_epsilon, potential);
  return Move::fall;
}

void Annealing::rise(double factor) {
  constexpr double kCareGrowth = 30;
  constexpr double kMostCare = 1e4;
  const double care = patience_ > 1 ? care_ * kCareGrowth : care_;
  *this = Annealing(factor * epsilon_, 1);
  care_ = std::min(care, kMostCare);
}

void Annealing::fall(bool easy, double final_epsilon, Vector& potential) {
  constexpr double kFallGrowth = 1.5;
  constexpr double kSteepestFall = 8;
  fall_ = easy && earlier_epsilon_ > 0 ? std::min(kFallGrowth * fall_, kSteepestFall) : 2;
  const double next = halve_epsilon(2 * epsilon_ / fall_, final_epsilon);
  const Vector reached = potential;
  // As the plan gets sparse, the optimal potential becomes linear in epsilon.
  if (earlier_epsilon_ > 0)
    potential += (reached - earlier_potential_) * ((next - epsilon_) / (epsilon_ - earlier_epsilon_));
  earlier_potential_ = reached;
  earlier_epsilon_ = epsilon_;
  epsilon_ = next;
  steps_ = 0;
}

void Annealing::exchange(Archive archive) {
  archive.field("epsilon", epsilon_);
  archive.field("patience", patience_);
  archive.field("steps", steps_);
  archive.field("steps_at_limit", steps_at_limit_);
  archive.field("fall", fall_);
  archive.field("care", care_);
  archive.field("earlier_epsilon", earlier_epsilon_);
  archive.field("earlier_potential", earlier_potential_);
}

}  // namespace stot
