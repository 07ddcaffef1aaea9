#include "stot/core/cost.h"

#include <fmt/format.h>

#include <charconv>
#include <limits>

#include "costs/scalar.h"
#include "stot/core/error.h"

namespace stot {
namespace {

double parse_cost_number(std::string_view text, std::string_view name) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError(fmt::format("the cost '{}' has '{}' where a number belongs", name, text));
  }
  return value;
}

}  // namespace

Matrix scalar::embed_points(const Cost& cost, const Cost::PointsView& points) {
  Matrix embedded;
  visit_formula(cost, [&](const auto& formula) {
    embedded.resize(points.rows(), formula.embedded_dimension(points.cols()));
    for (Index i = 0; i < points.rows(); ++i) {
      formula.embed(points.row(i).data(), points.cols(), embedded.row(i).data());
    }
  });
  return embedded;
}

Cost::Cost() : name_(scalar::SquaredEuclidean::kName) {}

Cost Cost::parse(std::string_view name) {
  if (const size_t caret = name.rfind('^'); caret != std::string_view::npos) {
    return parse(name.substr(0, caret)).raised_to(parse_cost_number(name.substr(caret + 1), name));
  }
  const size_t colon = name.find(':');
  Cost cost;
  cost.name_.clear();
  for (int index = 0; index < scalar::Formulas::kCount; ++index) {
    scalar::Formulas::visit(index, 0, [&]<class F>(const F&) {
      const bool takes_parameter = F::kGreatestParameter > F::kLeastParameter;
      if (name.substr(0, colon) != F::kName || takes_parameter != (colon != std::string_view::npos)) return;
      cost.formula_ = index;
      cost.name_ = F::kName;
      if (!takes_parameter) return;
      cost.parameter_ = parse_cost_number(name.substr(colon + 1), name);
      if (!(cost.parameter_ >= F::kLeastParameter && cost.parameter_ <= F::kGreatestParameter)) {
        throw InputError(fmt::format("the cost '{}' needs a parameter from {} to {}", name,
                                     F::kLeastParameter, F::kGreatestParameter));
      }
      cost.name_ = fmt::format("{}:{}", F::kName, cost.parameter_);
    });
  }
  if (cost.name_.empty()) {
    throw InputError(
        fmt::format("unknown cost '{}'; the costs are {}", name, fmt::join(built_in_names(), ", ")));
  }
  return cost;
}

std::vector<std::string> Cost::built_in_names() {
  std::vector<std::string> names;
  for (int index = 0; index < scalar::Formulas::kCount; ++index) {
    scalar::Formulas::visit(index, 0, [&]<class F>(const F&) {
      names.push_back(std::string(F::kName) + (F::kGreatestParameter > F::kLeastParameter ? ":P" : ""));
    });
  }
  return names;
}

Cost Cost::matrix() {
  Cost cost;
  cost.kind_ = Kind::matrix;
  cost.name_ = "matrix";
  return cost;
}

Cost Cost::custom(std::string name, TileFunction tile) {
  if (!tile) throw InputError(fmt::format("the cost '{}' has no function", name));
  Cost cost;
  cost.kind_ = Kind::custom;
  cost.name_ = std::move(name);
  cost.tile_ = std::move(tile);
  return cost;
}

Cost Cost::raised_to(double power) const {
  if (!(power >= 1) || std::isinf(power)) {
    throw InputError(fmt::format("the power of a cost must be finite and at least 1, not {}", power));
  }
  if (power == 1) return *this;
  if (!is_non_negative()) throw InputError(fmt::format("the cost '{}' cannot be raised to a power", name_));
  if (name_ == scalar::Euclidean::kName && power == 2) return {};
  Cost raised = *this;
  raised.power_ *= power;
  raised.name_ = fmt::format("{}^{}", name_.substr(0, name_.find('^')), raised.power_);
  return raised;
}

bool Cost::is_non_negative() const {
  bool grows = false;
  scalar::visit_formula(*this, [&]<class F>(const F&) { grows = F::kGrowsWithDistance; });
  return kind_ == Kind::built_in && grows;
}

bool Cost::is_convex_in_difference() const {
  bool on_sphere = false;
  scalar::visit_formula(*this, [&]<class F>(const F&) { on_sphere = F::kOnSphere; });
  return kind_ == Kind::built_in && !on_sphere;
}

std::string_view Cost::objection(const double* point, Index dimension) const {
  std::string_view reason;
  scalar::visit_formula(*this, [&](const auto& formula) { reason = formula.objection(point, dimension); });
  return reason;
}

double Cost::operator()(const double* x, const double* y, Index dimension) const {
  if (kind_ == Kind::matrix) throw std::logic_error("a cost matrix has no cost between points");
  double cost = 0;
  if (kind_ == Kind::custom) {
    Eigen::Map<Matrix> one(&cost, 1, 1);
    tile_(PointsView(x, 1, dimension), PointsView(y, 1, dimension), one);
    return cost;
  }
  scalar::visit_formula(*this, [&]<class F>(const F& formula) {
    if constexpr (F::kOnSphere) {
      const Index embedded = formula.embedded_dimension(dimension);
      std::vector<double> both(2 * embedded);
      formula.embed(x, dimension, both.data());
      formula.embed(y, dimension, both.data() + embedded);
      cost = scalar::embedded_cost(formula, power_, both.data(), both.data() + embedded, embedded);
    } else {
      cost = scalar::embedded_cost(formula, power_, x, y, dimension);
    }
  });
  return cost;
}

double Cost::ceiling(const Vector& x_lowest, const Vector& x_highest, const Vector& y_lowest,
                     const Vector& y_highest) const {
  if (kind_ == Kind::custom) return std::numeric_limits<double>::infinity();
  if (kind_ == Kind::matrix) return x_highest.maxCoeff();
  double highest = 0;
  scalar::visit_formula(*this, [&]<class F>(const F& formula) {
    Vector x = Vector::Ones(1);
    Vector y = -x;
    if (!F::kOnSphere && F::kGrowsWithDistance) {
      x = (x_highest - y_lowest).cwiseMax(y_highest - x_lowest);
      y = Vector::Zero(x.size());
    } else if (!F::kOnSphere) {
      x = x_highest.cwiseMax(-x_lowest);
      y = -y_highest.cwiseMax(-y_lowest);
    }
    highest = scalar::embedded_cost(formula, power_, x.data(), y.data(), x.size());
  });
  return highest;
}

}  // namespace stot
