#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/datasets.h"
#include "stot/core/pipeline.h"

namespace stot {

Matrix typical_rows(const SourcePtr& source, Index count, const Runtime& runtime) {
  const SourceInfo& info = source->info();
  const bool take_first = !info.rows || (!info.weighted && *info.rows <= count);
  Matrix rows(take_first ? info.rows.value_or(count) : count, info.dimension);
  if (take_first) {
    source->read({0, rows.rows()}, rows.data());
    return rows;
  }
  double total = 0;
  stream_rows(*source, {.read_points = false}, runtime,
              [&](const Batch& batch) { total += batch.weight_vector().sum(); });
  Index taken = 0;
  double passed = 0;
  stream_rows(*source, {.weight_scale = static_cast<double>(count) / total}, runtime,
              [&](const Batch& batch) {
                for (Index i = 0; i < batch.size; ++i) {
                  passed += batch.weights[i];
                  for (; taken < count && static_cast<double>(taken) + 0.5 < passed; ++taken) {
                    rows.row(taken) = batch.point_matrix().row(i);
                  }
                }
              });
  return rows.topRows(taken);
}

void convert_to_lab(Matrix& colours) {
  if (colours.cols() != 3) {
    throw InputError(
        fmt::format("lab needs rows of red, green and blue, and these have {} values", colours.cols()));
  }
  const auto linear = [](double value) {
    value = std::clamp(value, 0.0, 1.0);
    return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
  };
  const auto compress = [](double value) {
    return value > 216.0 / 24389 ? std::cbrt(value) : (24389.0 / 27 * value + 16) / 116;
  };
  for (auto colour : colours.rowwise()) {
    const double red = linear(colour[0]);
    const double green = linear(colour[1]);
    const double blue = linear(colour[2]);
    const double x = compress((0.412453 * red + 0.357580 * green + 0.180423 * blue) / 0.95047);
    const double y = compress(0.212671 * red + 0.715160 * green + 0.072169 * blue);
    const double z = compress((0.019334 * red + 0.119193 * green + 0.950227 * blue) / 1.08883);
    colour << 116 * y - 16, 500 * (x - y), 200 * (y - z);
  }
}

Measure histogram(const Measure& cloud, const std::vector<double>& widths) {
  if ((widths.size() != 1 && std::ssize(widths) != cloud.dimension()) || !(std::ranges::min(widths) > 0)) {
    throw InputError(fmt::format("bin-width takes one positive number, or one for each of the {} coordinates",
                                 cloud.dimension()));
  }
  std::map<std::vector<double>, double> masses;
  std::vector<double> centre(cloud.dimension());
  for (Index i = 0; i < cloud.size(); ++i) {
    for (Index k = 0; k < cloud.dimension(); ++k) {
      const double width = widths[k % widths.size()];
      centre[k] = (std::floor(cloud.points(i, k) / width) + 0.5) * width;
    }
    masses[centre] += cloud.weights[i];
  }
  Measure bins{Matrix(masses.size(), cloud.dimension()), Vector(masses.size())};
  Index row = 0;
  for (const auto& [place, mass] : masses) {
    std::ranges::copy(place, bins.points.row(row).data());
    bins.weights[row++] = mass;
  }
  return bins;
}

}  // namespace stot
