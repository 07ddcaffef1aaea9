#include "spatial/neighbourhood.h"

#include "backends.h"

namespace stot::spatial {
namespace {

/// Local room for an output if the caller asked for it, which `output` then points to.
template <class T>
std::vector<T> redirect(T*& output, Index size) {
  std::vector<T> local(output != nullptr ? size : 0);
  if (output != nullptr) output = local.data();
  return local;
}

}  // namespace

void LocalSums::absorb(LocalSums& part, const Targets& positions, Index size) {
  for (const auto field : {&LocalSums::mass, &LocalSums::squared_mass}) {
    Vector& total = this->*field;
    const Vector& added = part.*field;
    if (added.size() > 0 && total.size() == 0) total.setZero(size);
    for (Index p = 0; p < added.size(); ++p) total[positions[p]] += added[p];
  }
  sketches.splice(sketches.end(), part.sketches);
  rounding = wider(rounding, part.rounding);
}

Neighbourhood::Neighbourhood(const Setting& setting, const Batch& batch, std::span<const Index> rows,
                             const Targets& targets)
    : rows_(rows),
      targets_(targets),
      source_{Matrix(rows.size(), batch.dimension), Vector(rows.size())},
      target_{Matrix(targets.size(), batch.dimension), Vector(targets.size())} {
  Vector potential(targets.size());
  for (Index p = 0; p < std::ssize(targets); ++p) {
    constexpr Index kAhead = 16;
    const Index upcoming = targets[std::min(p + kAhead, std::ssize(targets) - 1)];
    __builtin_prefetch(setting.target.points.row(upcoming).data());
    __builtin_prefetch(setting.target.weights.data() + upcoming);
    __builtin_prefetch(setting.potential.data() + upcoming);
    for (Index k = 0; k < batch.dimension; ++k) target_.points(p, k) = setting.target.points(targets[p], k);
    target_.weights[p] = setting.target.weights[targets[p]];
    potential[p] = setting.potential[targets[p]];
  }
  // Both sides' weights are scaled alike, and the potential makes up for it.
  target_share_ = target_.weights.sum();
  target_.weights /= target_share_;
  potential.array() += setting.epsilon * std::log(target_share_);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    std::copy_n(batch.point(rows[i]), batch.dimension, source_.points.row(i).data());
    source_.weights[i] = batch.weights != nullptr ? batch.weights[rows[i]] / target_share_ : 0;
    row_numbers_.push_back(batch.row_number(rows[i]));
  }
  backend_ = make_cpu_backend(target_, setting.cost, source_.points.colwise().mean());
  backend_->set_precision(setting.precision);
  backend_->set_potential(potential, setting.epsilon);
}

Batch Neighbourhood::local_batch() const {
  Batch batch = source_.batch();
  batch.rows = row_numbers_.data();
  return batch;
}

template <class T>
void Neighbourhood::scatter(const std::vector<T>& local, Index width, T* output) const {
  for (Index i = 0; output != nullptr && i < std::ssize(rows_); ++i)
    std::copy_n(local.data() + i * width, width, output + rows_[i] * width);
}

void Neighbourhood::renumber(std::vector<Index>& local_targets) const {
  for (Index& target : local_targets) target = target >= 0 ? targets_[target] : target;
}

LocalSums Neighbourhood::sweep(const Sweep& outputs) {
  const Index n = source_.size();
  LocalSums sums;
  Sweep local = outputs;
  const std::vector<double> transform = redirect(local.transform, n);
  const std::vector<double> entropy = redirect(local.entropy, n);
  std::vector<Index> favourite = redirect(local.favourite, n);
  std::vector<Index> drawn = redirect(local.drawn, n);
  const Index columns = outputs.averages != nullptr ? outputs.values->cols() : 0;
  const std::vector<double> averages = redirect(local.averages, n * columns);
  const Matrix values = columns > 0 ? Matrix((*outputs.values)(targets_, Eigen::all)) : Matrix();
  local.values = &values;
  std::vector<double> uniforms;
  for (Index i = 0; outputs.drawn != nullptr && i < n; ++i) uniforms.push_back(outputs.uniforms[rows_[i]]);
  local.uniforms = uniforms.data();
  if (outputs.mass != nullptr) local.mass = sums.mass.setZero(target_.size()).data();
  if (outputs.squared_mass != nullptr) local.squared_mass = sums.squared_mass.setZero(target_.size()).data();
  if (outputs.sketch != nullptr) local.sketch = &sums.sketches.emplace_back();
  local.sketch_rule.rows_per_weight *= target_share_;

  backend_->sweep(local_batch(), local);

  renumber(favourite);
  renumber(drawn);
  scatter(transform, 1, outputs.transform);
  scatter(entropy, 1, outputs.entropy);
  scatter(favourite, 1, outputs.favourite);
  scatter(drawn, 1, outputs.drawn);
  scatter(averages, columns, outputs.averages);
  sums.mass *= target_share_;
  sums.squared_mass *= target_share_ * target_share_;
  for (Sketch& sketch : sums.sketches) {
    for (Sketch::Entry& entry : sketch.entries) entry.target = targets_[entry.target];
    for (double& weight : sketch.row_weights) weight *= target_share_;
  }
  sums.rounding = backend_->rounding();
  return sums;
}

LocalSums Neighbourhood::top_k(const TopK& outputs) {
  TopK local = outputs;
  std::vector<Index> targets = redirect(local.targets, source_.size() * outputs.k);
  const std::vector<double> reduced_costs = redirect(local.reduced_costs, source_.size() * outputs.k);
  std::vector<double> ceilings;
  for (Index i = 0; outputs.ceilings != nullptr && i < source_.size(); ++i)
    ceilings.push_back(outputs.ceilings[rows_[i]]);
  if (outputs.ceilings != nullptr) local.ceilings = ceilings.data();
  backend_->top_k(local_batch(), local);
  renumber(targets);
  scatter(targets, outputs.k, outputs.targets);
  scatter(reduced_costs, outputs.k, outputs.reduced_costs);
  return {.rounding = backend_->rounding()};
}

}  // namespace stot::spatial
