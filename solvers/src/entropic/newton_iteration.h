#pragma once

#include "semi_dual/annealing.h"
#include "semi_dual/semi_dual.h"

namespace stot {

/// Damped Newton steps on sketched Hessians, with annealing, and more damping for targets that swing. It
/// proposes a potential, is shown the measurement there, and proposes the next. It starts from a coarse
/// solution, or on samples of the rows.
class NewtonIteration {
 public:
  /// Call once the sketches' memory is reserved.
  void begin(SemiDual& problem);
  /// Goes on from another method's potential, on all rows.
  void take_over(const Vector& potential, double epsilon);

  /// True while the measurements cover only a sample of the rows.
  bool warming_up() const { return sample_rows_ > 0; }
  Index rows(const SemiDual& problem) const { return warming_up() ? sample_rows_ : *problem.row_count(); }
  double epsilon() const { return annealing_.epsilon(); }
  const Vector& proposal() const { return proposal_; }
  /// The last potential that proved to be an improvement.
  const Vector& best() const { return base_.empty() ? proposal_ : base_.potential; }

  /// Measures the proposal. Changes nothing that exchange() saves.
  Measurement measure(SemiDual& problem);
  bool improves(const Measurement& at) const;
  /// Accepts or rejects the proposal, and makes the next.
  void absorb(SemiDual& problem, const Measurement& at);

  void exchange(Archive archive);

 private:
  /// The sample's rows if they are streamed, and nothing if they are held.
  std::vector<RowRange> stripes(const SemiDual& problem) const;
  void shorten(const Measurement& at);
  void plan_step(const SemiDual& problem, const Measurement& at);
  void adapt_radii(const Vector& previous_correction);
  void plan_stage(const SemiDual& problem, const Measurement& at);
  Vector step_end() const;

  Vector proposal_;
  Annealing annealing_;
  Index sample_rows_ = 0;
  Index most_sample_rows_ = 0;
  Index sample_steps_ = 0;  ///< On the present sample, at the problem's epsilon.
  Index measurements_ = 0;
  double sketch_boost_ = 1;
  bool sketches_ = true;  ///< False while plain Sinkhorn steps converge as fast.

  Measurement base_;         ///< Where the present step starts.
  bool comparable_ = false;  ///< The proposal is measured on the same rows and at the same epsilon.
  Vector sinkhorn_step_;     ///< In units of the base's epsilon, like the next two.
  Vector correction_;
  Vector radii_;
  double reach_ = 1;  ///< The share of the correction that the proposal takes.

  RowSample sample_;
};

}  // namespace stot
