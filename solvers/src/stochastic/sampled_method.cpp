#include "stochastic/sampled_method.h"

namespace stot {
namespace {

constexpr double kDefaultSampledTolerance = 0.03;
// Tests of an endless source read rows that training never reaches.
constexpr Index kFirstTestRow = Index{1} << 60;
constexpr Index kRowsPerTest = Index{1} << 44;

/// The chi-square from which `estimate` lies 2.33 standard errors below: a 99% limit for one test. The
/// estimate from B rows has the variance 2 (m - 1) / B^2 + 4 chi-square / B, and less if epsilon > 0.
double chi_square_limit(double estimate, double rows, Index targets) {
  constexpr double kStandardErrors = 2.33;
  const double floor = 2.0 * (targets - 1) / (rows * rows);
  const double centre = std::max(estimate, 0.0);
  const double half_slope = 2 * kStandardErrors * kStandardErrors / rows;
  return centre + half_slope +
         std::sqrt(half_slope * (half_slope + 2 * centre) + kStandardErrors * kStandardErrors * floor);
}

}  // namespace

double estimate_chi_square(const Measurement& sample) {
  const double squared_weights = 1.0 / sample.rows;
  const double pairs = ((sample.mass.cwiseAbs2() - sample.squared_mass).cwiseQuotient(sample.wanted)).sum();
  return sample.rows > 1 ? pairs / (1 - squared_weights) - 1 : std::numeric_limits<double>::infinity();
}

double exact_chi_square(const Measurement& pass) {
  return (pass.mass - pass.wanted).cwiseAbs2().cwiseQuotient(pass.wanted).sum();
}

Index SampledMethod::test_rows(double tolerance) const {
  // The limit then lies about a quarter of the tolerance's square above the estimate.
  const double rows = (300 + 7 * std::sqrt(2.0 * problem_.target().size())) / (tolerance * tolerance);
  const auto capped = static_cast<Index>(std::min(rows, static_cast<double>(kRowsPerTest)));
  // A pass is exact, and worth a few more rows.
  return problem_.row_count() && *problem_.row_count() <= 2 * capped ? *problem_.row_count() : capped;
}

Index SampledMethod::closing_test_rows() const {
  const Task& task = problem_.task();
  const double share = task.meter.pairs_allowed() / problem_.pairs(1) / 10;
  const Index wanted = test_rows(task.tolerance > 0 ? task.tolerance : kDefaultSampledTolerance);
  return static_cast<Index>(
      std::clamp(share, std::min(2.0, static_cast<double>(wanted)), static_cast<double>(wanted)));
}

Standing SampledMethod::step() {
  const Task& task = problem_.task();
  if (!begun_) {
    begin();
    begun_ = true;
    // No method gets the chi-square much below m / N, unless a finite source is used up first.
    const double needed = 2 * problem_.target().size() / (task.tolerance * task.tolerance);
    const double reach =
        problem_.row_count() ? 2.0 * *problem_.row_count() : std::numeric_limits<double>::infinity();
    const double tolerance = task.tolerance > 0 ? task.tolerance : kDefaultSampledTolerance;
    next_test_ = static_cast<Index>(std::min({std::max<double>(needed, test_rows(tolerance)), reach, 1e15}));
  }
  if (!task.runs_to_budget() && trained_rows() >= next_test_) return test_and_schedule();
  const double closing = problem_.pairs(closing_test_rows());
  task.meter.require(closing + problem_.pairs(1));
  const Index trained = trained_rows();
  const Standing standing =
      advance(static_cast<Index>(std::min((task.meter.pairs_left() - closing) / problem_.pairs(1), 1e15)));
  // A whole pass shows the error exactly, so the test need not wait for its turn.
  if (trained_rows() - trained == problem_.row_count() && standing.epsilon == problem_.epsilon() &&
      standing.marginal_error <= task.tolerance) {
    next_test_ = trained_rows();
  }
  return standing;
}

void SampledMethod::test(Index rows) {
  const bool whole = rows == problem_.row_count();
  std::vector<RowRange> ranges;
  if (!problem_.row_count()) {
    ranges = {{kFirstTestRow + tests_ * kRowsPerTest, rows}};
  } else if (!whole) {
    ranges = draw_rows(problem_.rows(), rows, Draws::independent, problem_.key("test", tests_),
                       problem_.runtime());
  }
  const bool drawn = problem_.row_count() && !whole;
  tested_ = problem_.measure(iterate(), problem_.epsilon(), {.ranges = ranges, .equal_weights = drawn},
                             {.squared_mass = !whole});
  ++tests_;
  if (whole) {
    chi_square_ = exact_chi_square(tested_);
    error_limit_ = std::sqrt(chi_square_) + tested_.noise;
  } else {
    chi_square_ = estimate_chi_square(tested_);
    error_limit_ =
        std::sqrt(chi_square_limit(chi_square_, static_cast<double>(rows), problem_.target().size()));
  }
}

Standing SampledMethod::test_and_schedule() {
  const Task& task = problem_.task();
  const Index rows = test_rows(task.tolerance > 0 ? task.tolerance : kDefaultSampledTolerance);
  task.meter.require(problem_.pairs(rows));
  test(rows);
  Standing standing{.epsilon = problem_.epsilon(), .value = tested_.value, .marginal_error = error_limit_};
  if (error_limit_ <= task.tolerance) {
    standing.verdict = Standing::Verdict::converged;
    return standing;
  }
  constexpr double kProgress = 0.9;
  constexpr Index kMostIdleTests = 4;
  idle_tests_ = chi_square_ < kProgress * best_chi_square_ ? 0 : idle_tests_ + 1;
  best_chi_square_ = std::min(best_chi_square_, std::max(chi_square_, task.tolerance * task.tolerance));
  if (idle_tests_ >= kMostIdleTests) {
    idle_tests_ = 0;
    if (!recover()) standing.verdict = Standing::Verdict::stalled;
  }
  // The chi-square falls as one over the rows.
  const double shortfall = chi_square_ / (0.6 * task.tolerance * task.tolerance);
  const double growth = std::isnan(shortfall) ? 2 : std::clamp(shortfall, 1.4, 2.5);
  next_test_ = std::max(static_cast<Index>(growth * trained_rows()), trained_rows() + rows);
  return standing;
}

Vector SampledMethod::potential() {
  return begun_ ? problem_.to_user(iterate(), {}, false) : Vector::Zero(problem_.task().target.survey.rows);
}

void SampledMethod::finish(Result& result, bool may_work) {
  Meter& meter = problem_.task().meter;
  const double rate = meter.samples() / problem_.ranks().greatest(meter.total_seconds());
  meter.begin_finishing(may_work);
  try {
    if (begun_ && (tested_.empty() || tested_.potential != iterate())) {
      const double in_time =
          may_work ? meter.pairs_left() / problem_.pairs(1) : rate * Meter::kGraceSeconds / 3;
      test(static_cast<Index>(std::min<double>(closing_test_rows(), std::max(2.0, in_time))));
    }
  } catch (const BudgetSpent&) {
    tested_ = {};
  }
  if (tested_.empty()) {
    result.potential = potential();
    return;
  }
  result.potential = problem_.to_user(tested_.potential, {}, true);
  result.value = tested_.value;
  result.transport_cost = problem_.transport_cost(tested_);
  result.marginal_error = error_limit_;
  const double variance = tested_.scatter - std::pow(tested_.transform - tested_.first_transform, 2);
  result.value_stderr =
      tested_.squared_mass.size() > 0 ? std::sqrt(std::max(variance, 0.0) / (tested_.rows - 1)) : 0;
}

void SampledMethod::exchange(Archive archive) {
  archive.field("begun", begun_);
  problem_.exchange(archive.part("problem"));
  archive.field("tests", tests_);
  archive.field("next_test", next_test_);
  tested_.exchange(archive.part("tested"));
  archive.field("chi_square", chi_square_);
  archive.field("error_limit", error_limit_);
  archive.field("best_chi_square", best_chi_square_);
  archive.field("idle_tests", idle_tests_);
  exchange_iteration(archive.part("iteration"));
}

}  // namespace stot
