// Sketches as sparse matrices. Sorting puts their entries, and so all sums over them, in a fixed order.

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "threads.cuh"

namespace stot::gpu {
namespace {

constexpr int kLanesPerLine = 8;

__device__ Count line_start(const SparseLines& matrix, Count line) {
  return line > 0 ? matrix.ends[line - 1] : 0;
}

__global__ void write_lines(LooseEntries sorted, SparseLines out) {
  const Count place = thread_number();
  if (place < sorted.count) {
    const auto index = static_cast<std::int32_t>(sorted.keys[place] & ((1ULL << sorted.index_bits) - 1));
    out.entries[place] = {index, sorted.shares[place]};
  }
  if (place >= out.lines) return;
  Count low = 0;
  for (Count high = sorted.count; low < high;) {
    const Count middle = (low + high) / 2;
    if (Count(sorted.keys[middle] >> sorted.index_bits) <= place) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out.ends[place] = low;
}

__global__ void write_transposed_keys(SparseLines matrix, LooseEntries out) {
  const Count line = thread_number() / kLanesPerLine;
  if (line >= matrix.lines) return;
  for (Count k = line_start(matrix, line) + threadIdx.x % kLanesPerLine; k < matrix.ends[line];
       k += kLanesPerLine) {
    out.keys[k] = std::uint64_t(matrix.entries[k].target) << out.index_bits | line;
    out.shares[k] = matrix.entries[k].share;
  }
}

__global__ void multiply_lines(SparseLines matrix, SparseProduct product, double* out) {
  const Count line = thread_number() / kLanesPerLine;
  const int lane = threadIdx.x % kLanesPerLine;
  double sum = 0;
  if (line < matrix.lines) {
    for (Count k = line_start(matrix, line) + lane, end = matrix.ends[line]; k < end; k += kLanesPerLine) {
      const Sketch::Entry entry = matrix.entries[k];
      const double share = entry.share;
      sum += (product.squared ? share * share : share) *
             (product.vector != nullptr ? product.vector[entry.target] : 1);
    }
  }
  sum = sum_over_lanes<kLanesPerLine>(sum);
  if (line < matrix.lines && lane == 0)
    out[line] = product.factors != nullptr ? product.factors[line] * sum : sum;
}

__global__ void divide_each(const double* weights, double scale, Count count, double* factors) {
  const Count place = thread_number();
  if (place < count) factors[place] = factors[place] > 0 ? scale * weights[place] / factors[place] : 0;
}

/// Without `scratch`, it only finds the bytes.
LooseEntries sort_entries(const LooseEntries& loose, Count lines, void* scratch, std::size_t& bytes) {
  cub::DoubleBuffer keys(loose.keys, loose.keys + loose.count);
  cub::DoubleBuffer shares(loose.shares, loose.shares + loose.count);
  const int bits = loose.index_bits + std::bit_width(static_cast<std::uint64_t>(lines));
  cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, shares, loose.count, 0, bits);
  check_launch();
  return {keys.Current(), shares.Current(), loose.count, loose.index_bits};
}

}  // namespace

std::size_t sorting_bytes(const LooseEntries& loose, Count lines) {
  std::size_t bytes = 0;
  sort_entries(loose, lines, nullptr, bytes);
  return bytes;
}

void sort_into_lines(const LooseEntries& loose, void* scratch, std::size_t bytes, const SparseLines& out) {
  launch(write_lines, std::max(loose.count, out.lines), sort_entries(loose, out.lines, scratch, bytes), out);
}

void loosen_transposed(const SparseLines& matrix, const LooseEntries& out) {
  launch(write_transposed_keys, matrix.lines * kLanesPerLine, matrix, out);
}

void multiply_sparse(const SparseLines& matrix, const SparseProduct& product, double* out) {
  launch(multiply_lines, matrix.lines * kLanesPerLine, matrix, product, out);
}

void divide_weights(const double* weights, double scale, Count count, double* factors) {
  launch(divide_each, count, weights, scale, count, factors);
}

}  // namespace stot::gpu
