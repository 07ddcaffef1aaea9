#include "cpu/soft_reducer.h"

namespace stot::cpu {

template <class T>
void SweepInputs<T>::prepare(const Scorer<T>& scorer, const Sweep& sweep) {
  const Vector& weights = scorer.target().weights;
  const Index m = weights.size();
  if (sweep.probe_cost != nullptr) {
    probe.fill(scorer.padded_targets(), 0);
    probe_bias = 0;
    for (Index j = 0; j < m; ++j) {
      probe[j] = static_cast<T>((*sweep.probe)[j]);
      if (probe[j] != 0) probe_bias += (*sweep.probe)[j] * scorer.rounded_bias(j);
    }
  }
  if (sweep.averages != nullptr) pack_values(scorer, *sweep.values);
  if (sweep.sketch != nullptr && !sketch_prepared) {
    sketch_prepared = true;
    if (weights.minCoeff() == weights.maxCoeff()) return;
    inverse_weights.fill(scorer.padded_targets(), 0);
    constexpr double kLargestInverse = sizeof(T) == 4 ? 1e12 : 1e100;
    for (Index j = 0; j < m; ++j) {
      if (weights[j] > 0)
        inverse_weights[j] = static_cast<T>(std::min(1 / (m * weights[j]), kLargestInverse));
    }
  }
}

template <class T>
void SweepInputs<T>::pack_values(const Scorer<T>& scorer, const Matrix& given) {
  const Index columns = given.cols();
  const Index panel = scorer.kernels().panel;
  const bool tiled = columns >= kLeastTiledColumns;
  padded_columns = tiled ? round_up(columns, panel) : columns;
  value_scale =
      ValueScale(given, scorer.target().weights, sizeof(T) == 4 ? Precision::float32 : Precision::float64);
  const Vector inverse_scales = value_scale.scales.cwiseInverse();
  values.fill(scorer.padded_targets() * padded_columns, 0);
  for (Index chunk = 0; chunk < scorer.chunks(); ++chunk) {
    const auto [first, count] = scorer.chunk(chunk);
    for (Index j = first; j < std::min(first + count, given.rows()); ++j) {
      for (Index start = 0; start < columns; start += tiled ? panel : 1) {
        T* place = values.data() + (tiled ? first * padded_columns + start * count + (j - first) * panel
                                          : start * scorer.padded_targets() + j);
        for (Index k = start; k < std::min(columns, start + (tiled ? panel : 1)); ++k) {
          place[k - start] = static_cast<T>((given(j, k) - value_scale.centres[k]) * inverse_scales[k]);
        }
      }
    }
  }
}

template struct SweepInputs<float>;
template struct SweepInputs<double>;

}  // namespace stot::cpu
