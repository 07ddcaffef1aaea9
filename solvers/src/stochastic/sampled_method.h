#pragma once

#include "semi_dual/semi_dual.h"

namespace stot {

/// What the methods that see only samples share: the test on fresh samples, its schedule, and the result.
class SampledMethod : public Method {
 public:
  Standing step() final;
  Vector potential() final;
  void finish(Result& result, bool may_work) final;
  void exchange(Archive archive) final;

 protected:
  explicit SampledMethod(Task& task) : problem_(task, false) {}

  virtual void begin() = 0;
  /// Trains on at most `most_rows` rows. It changes the method's state only after its last sweep.
  virtual Standing advance(Index most_rows) = 0;
  /// The averaged potential.
  virtual const Vector& iterate() const = 0;
  /// Rows that have gone into the average.
  virtual Index trained_rows() const = 0;
  /// The error has stopped falling. Returns false if nothing is left to try.
  virtual bool recover() { return false; }
  virtual void exchange_iteration(Archive archive) = 0;

  SemiDual& problem() { return problem_; }

 private:
  /// The rows with which a test can confirm this tolerance.
  Index test_rows(double tolerance) const;
  /// The rows of the last test of a solve that a budget stops.
  Index closing_test_rows() const;
  void test(Index rows);
  Standing test_and_schedule();

  SemiDual problem_;
  bool begun_ = false;
  Index tests_ = 0;
  Index next_test_ = 0;  ///< In trained rows.
  Measurement tested_;
  double chi_square_ = 0;
  double error_limit_ = 0;
  double best_chi_square_ = std::numeric_limits<double>::infinity();
  Index idle_tests_ = 0;
};

/// An unbiased estimate of sum_j (mass_j - b_j)^2 / b_j from a measurement on independent rows that has
/// squared masses.
double estimate_chi_square(const Measurement& sample);
/// That sum itself, from a pass over all rows.
double exact_chi_square(const Measurement& pass);

std::unique_ptr<Method> make_asgd(Task& task);
std::unique_ptr<Method> make_textbook_asgd(Task& task);

}  // namespace stot
