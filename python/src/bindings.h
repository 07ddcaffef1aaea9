#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "stot/experiments/solve_options.h"
#include "stot/solvers/gradients.h"

namespace stot::python {

namespace nb = nanobind;

/// A Source as a Python object.
struct Rows {
  SourcePtr source;
};

/// A NumPy array that takes over an Eigen vector or matrix.
template <class Dense>
nb::object to_array(Dense values) {
  auto owned = std::make_unique<Dense>(std::move(values));
  const size_t shape[] = {size_t(owned->rows()), size_t(owned->cols())};
  auto* data = owned->data();
  const nb::capsule owner(owned.release(), [](void* held) noexcept { delete static_cast<Dense*>(held); });
  return nb::ndarray<nb::numpy, typename Dense::Scalar>(data, Dense::IsVectorAtCompileTime ? 1 : 2, shape,
                                                        owner)
      .cast();
}

/// The summary's items by name.
nb::dict to_dict(Summary summary);
/// (items, status, warning).
nb::tuple to_outcome(Summary summary);

/// The items x, y, a and b.
Summary summarise_gradients(Gradients gradients);

/// Checked settings of a command, from keywords.
Settings to_settings(const Command& command, const nb::dict& keywords);

/// What a result keeps of a source: a copy of a small one, a large one itself, and nothing of an endless one.
SourcePtr detach(const SourcePtr& source);

void bind_rows(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_solution(nb::module_& module);

}  // namespace stot::python
