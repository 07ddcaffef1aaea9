#pragma once

#include "entropic/entropic_method.h"
#include "entropic/newton_iteration.h"

namespace stot {

/// Newton's method on the semi-dual, one pass a step. SAG and SAGA derive from it, for its warm-up on
/// samples and to fall back on.
class Newton : public EntropicMethod {
 public:
  Newton(Task& task, bool swapped, int sketches = 1) : EntropicMethod(task, swapped) {
    problem().reserve_sketches(sketches);
  }

 protected:
  void begin() override { newton_.begin(problem()); }
  Standing advance() override;
  const Vector& iterate() const override { return pending_.empty() ? newton_.best() : pending_.potential; }
  void exchange_iteration(Archive archive) override;

  NewtonIteration& newton() { return newton_; }

 private:
  NewtonIteration newton_;
  Measurement pending_;  ///< Accepted, but the step from it is only planned if the solve goes on.
};

}  // namespace stot
