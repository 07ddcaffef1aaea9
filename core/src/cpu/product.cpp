#include "stot/core/product.h"

#include <array>

#include "buffer.h"
#include "cpu/kernels.h"
#include "stot/core/runtime.h"

namespace stot {
namespace {

// A block of the right factor of this depth and width stays in the second-level cache.
constexpr Index kProductDepth = 256;
constexpr Index kProductWidth = 96;

/// Adds the columns of the product from `first` on. `left` is already transposed.
void add_product_block(const Matrix& left, const Eigen::Ref<const Matrix>& right, Index first, Triangle part,
                       Matrix& sum) {
  const cpu::Kernels<double>& kernels = cpu::best_kernels<double>();
  const Index depth = right.rows();
  const Index width = std::min(kProductWidth, right.cols() - first);
  Buffer<double> panels;
  panels.reserve(depth * round_up(width, kernels.panel));
  for (Index start = 0; start < width; start += kernels.panel) {
    const Index real = std::min(kernels.panel, width - start);
    Eigen::Map<Matrix> panel(panels.data() + start * depth, depth, kernels.panel);
    panel.leftCols(real) = right.middleCols(first + start, real);
    panel.rightCols(kernels.panel - real).setZero();
  }

  alignas(64) static constexpr std::array<double, kProductWidth> kZeros{};
  alignas(64) std::array<double, cpu::kTileRows * kProductWidth> products;
  std::array<const double*, cpu::kTileRows> rows;
  std::array<double*, cpu::kTileRows> outputs;
  std::array<double, cpu::kTileRows> maxima;
  for (Index top = part == Triangle::lower ? first : 0; top < left.rows(); top += cpu::kTileRows) {
    const Index live = std::min(cpu::kTileRows, left.rows() - top);
    const Index count = part == Triangle::lower ? std::min(width, top + live - first) : width;
    for (Index r = 0; r < cpu::kTileRows; ++r) {
      rows[r] = left.row(top + std::min(r, live - 1)).data();
      outputs[r] = products.data() + r * kProductWidth;
    }
    kernels.score_product({.rows = rows.data(),
                           .panels = panels.data(),
                           .dimension = depth,
                           .count = round_up(count, kernels.panel),
                           .bias = kZeros.data(),
                           .slope = 1,
                           .scores = outputs.data(),
                           .maxima = maxima.data()});
    for (Index r = 0; r < live; ++r) kernels.add_scaled(outputs[r], 1, count, &sum(top + r, first));
  }
}

}  // namespace

void add_transposed_product(const Eigen::Ref<const Matrix>& left, const Eigen::Ref<const Matrix>& right,
                            Matrix& sum, Triangle part) {
  constexpr Index kLine = 8;
  Matrix transposed;
  for (Index first = 0; first < left.rows(); first += kProductDepth) {
    const Index depth = std::min(kProductDepth, left.rows() - first);
    // The padding keeps a tile's rows out of each other's cache sets.
    transposed.resize(left.cols(), depth + kLine);
    for (Index k = 0; k < depth; k += kLine) {
      const Index rows = std::min(kLine, depth - k);
      transposed.middleCols(k, rows) = left.middleRows(first + k, rows).transpose();
    }
    parallel_for(divide_up(right.cols(), kProductWidth), [&](Index block) {
      add_product_block(transposed, right.middleRows(first, depth), block * kProductWidth, part, sum);
    });
  }
}

}  // namespace stot
