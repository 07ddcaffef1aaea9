#pragma once

#include "stot/core/types.h"

namespace stot {

enum class Triangle { both, lower };

/// sum += left^T right, with the processor's widest vectors, which Eigen cannot choose at run time. With
/// Triangle::lower, entries above the diagonal end up arbitrary.
void add_transposed_product(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right,
                            Matrix& sum, Triangle part = Triangle::both);

}  // namespace stot
