// Sinkhorn's iteration in the log domain: one pass makes the rows exact and measures the columns.

#include <Eigen/Cholesky>
#include <utility>

#include "entropic/entropic_method.h"
#include "semi_dual/start.h"

namespace stot {
namespace {

/// Anderson's acceleration of a fixed-point iteration g -> g + step(g).
class Anderson {
 public:
  static constexpr Index kDepth = 8;

  void reset() { count_ = 0; }

  /// The mixture of the recent images whose step is least in the norm with these weights.
  Vector next(const Vector& point, const Vector& step, const Vector& weights) {
    if (steps_.size() == 0) steps_ = images_ = Matrix::Zero(kDepth, point.size());
    const Index newest = count_++ % kDepth;
    steps_.row(newest) = step.cwiseProduct(weights.cwiseSqrt());
    images_.row(newest) = point + step;
    const Index used = std::min(count_, kDepth);
    Matrix products(used, used);
    for (Index a = 0; a < used; ++a) {
      for (Index b = 0; b <= a; ++b) products(a, b) = products(b, a) = steps_.row(a).dot(steps_.row(b));
    }
    constexpr double kRidge = 1e-9;
    products.diagonal() *= 1 + kRidge;
    Vector shares = products.ldlt().solve(Vector::Ones(used));
    shares /= shares.sum();
    Vector mixture = point + step;
    for (Index a = 0; a < used && shares.allFinite(); ++a)
      mixture += shares[a] * (images_.row(a) - images_.row(newest)).transpose();
    return mixture;
  }

  void exchange(Archive archive) {
    archive.field("steps", steps_);
    archive.field("images", images_);
    archive.field("count", count_);
  }

 private:
  Matrix steps_;
  Matrix images_;
  Index count_ = 0;
};

class Sinkhorn final : public EntropicMethod {
 public:
  explicit Sinkhorn(Task& task) : EntropicMethod(task, false), textbook_(task.options.textbook) {
    task.memory.require(2 * Anderson::kDepth * problem().target().size() * Index{sizeof(double)},
                        "Anderson acceleration");
  }

 private:
  void begin() override {
    const Start start =
        textbook_ ? Start{.potential = textbook_start(problem()), .given = true} : find_start(problem());
    potential_ = measured_potential_ = start.potential;
    epsilon_ = first_epsilon(start, problem().epsilon());
  }

  Standing advance() override {
    require_rows(*problem().row_count(), epsilon_ == problem().epsilon());
    problem().expect_repeated_passes();
    const Measurement at = problem().measure(potential_, epsilon_);
    if (plain_.size() > 0 && !(at.value >= last_value_ - 2 * at.rounding)) {
      // The mixture did harm. The plain step cannot.
      potential_ = std::exchange(plain_, {});
      anderson_.reset();
      return {.epsilon = at.epsilon, .value = at.value, .marginal_error = at.marginal_error};
    }
    measured_potential_ = at.potential;
    last_value_ = at.value;
    const Vector step = at.log_ratio() * (epsilon_ / (1 + epsilon_ / problem().penalties().target));
    constexpr double kSettledBelow = 0.05;
    if (epsilon_ > problem().epsilon() && at.marginal_error < kSettledBelow) {
      potential_ += step;
      epsilon_ = halve_epsilon(epsilon_, problem().epsilon());
      plain_ = {};
      anderson_.reset();
    } else if (textbook_) {
      potential_ += step;
    } else {
      plain_ = potential_ + step;
      potential_ = anderson_.next(at.potential, step, problem().weights());
      if (potential_ == plain_) plain_ = {};
    }
    return judge(at);
  }

  const Vector& iterate() const override { return measured_potential_; }

  void exchange_iteration(Archive archive) override {
    archive.field("potential", potential_);
    archive.field("measured_potential", measured_potential_);
    archive.field("plain", plain_);
    archive.field("epsilon", epsilon_);
    archive.field("last_value", last_value_);
    anderson_.exchange(archive.part("anderson"));
  }

  bool textbook_;
  Vector potential_;
  Vector measured_potential_;
  Vector plain_;  ///< Where the plain step would have led, if the potential is a mixture.
  double epsilon_ = 0;
  double last_value_ = 0;
  Anderson anderson_;
};

}  // namespace

std::unique_ptr<Method> make_sinkhorn(Task& task) { return std::make_unique<Sinkhorn>(task); }

}  // namespace stot
