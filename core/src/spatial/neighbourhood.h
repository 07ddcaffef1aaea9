#pragma once

#include <list>

#include "spatial/screen.h"
#include "stot/core/backend.h"

namespace stot::spatial {

/// Longer lists of targets are worked on by all threads together.
constexpr Index kMostTargetsPerThread = Index{1} << 17;

inline Rounding wider(const Rounding& one, const Rounding& other) {
  return {std::max(one.absolute, other.absolute), std::max(one.relative, other.relative),
          std::max(one.usual, other.usual)};
}

/// What some rows add up to, over a list of targets.
struct LocalSums {
  Vector mass;
  Vector squared_mass;
  std::list<Sketch> sketches;  ///< With the targets' own numbers.
  Rounding rounding;

  /// `positions` say where the part's targets stand in this list, which has `size` of them.
  void absorb(LocalSums& part, const Targets& positions, Index size);
};

/// A few neighbouring rows of a batch and the targets that matter to them, as a small dense problem. Its
/// coordinates are centred on them, which lets float32 resolve a far smaller epsilon.
class Neighbourhood {
 public:
  struct Setting {
    const Measure& target;
    const Cost& cost;
    const Vector& potential;
    double epsilon;
    Precision precision;
  };

  Neighbourhood(const Setting& setting, const Batch& batch, std::span<const Index> rows,
                const Targets& targets);

  /// Writes the rows' entries of the batch's outputs. Shares and the probe are not for here.
  LocalSums sweep(const Sweep& outputs);
  LocalSums top_k(const TopK& outputs);

 private:
  Batch local_batch() const;
  /// Writes `width` local entries per row to those rows of `output`.
  template <class T>
  void scatter(const std::vector<T>& local, Index width, T* output) const;
  void renumber(std::vector<Index>& local_targets) const;

  std::span<const Index> rows_;
  const Targets& targets_;
  std::vector<Index> row_numbers_;
  Measure source_;
  Measure target_;
  double target_share_;  ///< Of the whole target's weight.
  std::unique_ptr<Backend> backend_;
};

}  // namespace stot::spatial
