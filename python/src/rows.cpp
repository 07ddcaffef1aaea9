#include <algorithm>

#include "bindings.h"
#include "stot/io/result_file.h"

namespace stot::python {
namespace {

template <class Scalar>
using Points = nb::ndarray<const Scalar, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// Rows that a Python function makes on request: read(first, count) returns them in float64.
class CalledSource final : public Source {
 public:
  CalledSource(nb::object read, SourceInfo info) : read_(std::move(read)), info_(std::move(info)) {}
  CalledSource(const CalledSource&) = delete;
  CalledSource& operator=(const CalledSource&) = delete;

  ~CalledSource() override {
    const nb::gil_scoped_acquire gil;
    read_.reset();
  }

  const SourceInfo& info() const override { return info_; }

  void read(RowRange rows, double* points) const override {
    if (rows.count == 0) return;
    const nb::gil_scoped_acquire gil;
    const auto batch = nb::cast<Points<double>>(read_(rows.first, rows.count));
    if (Index(batch.size()) != rows.count * info_.dimension) {
      throw std::runtime_error(info_.name + " changed its shape while it was read");
    }
    std::copy_n(batch.data(), batch.size(), points);
  }

 private:
  nb::object read_;
  SourceInfo info_;
};

template <class Scalar>
Rows view_rows(const Points<Scalar>& points, std::string name) {
  return {view_source(points.data(), Index(points.shape(0)), Index(points.shape(1)), {}, std::move(name),
                      std::make_shared<Points<Scalar>>(points))};
}

Rows called_rows(nb::object read, std::optional<Index> rows, Index dimension, bool fits_float32,
                 std::string name) {
  SourceInfo info{.name = std::move(name),
                  .rows = rows,
                  .dimension = dimension,
                  .fits_float32 = fits_float32,
                  .sequential = !rows.has_value()};
  return {std::make_shared<CalledSource>(std::move(read), std::move(info))};
}

}  // namespace

SourcePtr detach(const SourcePtr& source) {
  if (!source || !source->info().rows) return nullptr;
  const SourceInfo& info = source->info();
  const RowRange all{0, *info.rows};
  if (all.count * info.dimension > kMostSavedSourceValues) return source;
  Matrix points(all.count, info.dimension);
  source->read(all, points.data());
  Vector weights(info.weighted ? all.count : 0);
  if (info.weighted) source->read_weights(all, weights.data());
  if (info.fits_float32) return make_float_source(points.cast<float>(), std::move(weights), info.name);
  return make_source(std::move(points), std::move(weights), info.name);
}

void bind_rows(nb::module_& module) {
  const nb::class_<Rows> opaque(module, "Rows");
  module.def("view_float64", view_rows<double>, nb::arg("points").noconvert(), nb::arg("name"));
  module.def("view_float32", view_rows<float>, nb::arg("points").noconvert(), nb::arg("name"));
  module.def("called_rows", called_rows, nb::arg("read"), nb::arg("rows").none(), nb::arg("dimension"),
             nb::arg("fits_float32"), nb::arg("name"));
}

}  // namespace stot::python
