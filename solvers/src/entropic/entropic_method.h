#pragma once

#include "entropic/bounds.h"
#include "entropic/stall_watch.h"
#include "semi_dual/semi_dual.h"

namespace stot {

/// What the methods for a finite source and epsilon > 0 share: the test for convergence, the bounds, the
/// budget for the last pass, and the result. A method supplies the iteration.
class EntropicMethod : public Method {
 public:
  Standing step() final;
  Vector potential() final;
  void finish(Result& result, bool may_work) final;
  void exchange(Archive archive) final;

 protected:
  EntropicMethod(Task& task, bool swapped) : problem_(task, swapped) {}

  virtual void begin() = 0;
  /// One step. It changes the method's state only after its last sweep.
  virtual Standing advance() = 0;
  /// The best potential that the method has.
  virtual const Vector& iterate() const = 0;
  virtual void exchange_iteration(Archive archive) = 0;

  /// Throws BudgetSpent unless a sweep over `rows` rows fits. Unless it is `conclusive`, a pass at the
  /// problem's epsilon, one such pass must still fit after it.
  void require_rows(Index rows, bool conclusive = false) const;
  /// Takes note of a pass, and says whether it ends the solve.
  Standing judge(const Measurement& at);
  /// For running estimates, which can show a stall but prove nothing.
  Standing::Verdict watch(double value, double rounding, double error);

  SemiDual& problem() { return problem_; }
  const SemiDual& problem() const { return problem_; }

 private:
  /// The widest gap that counts as converged.
  double allowed_gap() const;
  bool converged() const;
  void record(const Measurement& at);
  Standing certify();
  Standing standing(Standing::Verdict verdict) const;

  SemiDual problem_;
  bool begun_ = false;
  Measurement measured_;  ///< The latest full pass at the problem's epsilon, without its sketch.
  Certificate certificate_;
  bool certificate_due_ = false;
  double gap_per_error_ = 0;  ///< As the last pass for the bounds found it.
  StallWatch stall_watch_;
};

std::unique_ptr<Method> make_newton(Task& task, bool swapped);
std::unique_ptr<Method> make_sinkhorn(Task& task);
std::unique_ptr<Method> make_sag(Task& task);
std::unique_ptr<Method> make_saga(Task& task);

}  // namespace stot
