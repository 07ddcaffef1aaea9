#pragma once

#include <algorithm>
#include <cmath>

#include "stot/core/backend.h"

namespace stot {

/// A sweep at epsilon 0, but for its probe, from each row's best target.
inline void sweep_by_ranking(Backend& backend, const Batch& batch, const Sweep& out, Index m) {
  IndexVector favourites(batch.size);
  Vector transforms(batch.size);
  backend.top_k(batch, {.targets = favourites.data(), .reduced_costs = transforms.data()});
  if (out.shares != nullptr) std::fill_n(out.shares, batch.size * m, 0);
  for (Index i = 0; i < batch.size; ++i) {
    // No target is found only if the scores overflowed, and the transform then shows it.
    const Index j = std::max<Index>(favourites[i], 0);
    const double weight =
        batch.weights[i] * (std::isinf(out.softness) ? 1 : std::exp(-transforms[i] / out.softness));
    if (out.transform != nullptr) out.transform[i] = transforms[i];
    if (out.entropy != nullptr) out.entropy[i] = 0;
    if (out.favourite != nullptr) out.favourite[i] = j;
    if (out.drawn != nullptr) out.drawn[i] = j;
    if (out.shares != nullptr) out.shares[i * m + j] = 1;
    if (out.averages != nullptr)
      std::copy_n(out.values->row(j).data(), out.values->cols(), out.averages + i * out.values->cols());
    if (out.mass != nullptr) out.mass[j] += weight;
    if (out.squared_mass != nullptr) out.squared_mass[j] += weight * weight;
  }
}

}  // namespace stot
