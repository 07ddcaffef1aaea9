#include "cuda_entry.h"
#include "sparse_matrix.h"

namespace stot::gpu {
namespace {

/// Holds the sketch by rows and by columns, so that both halves of a product only gather.
class CardLinks final : public Links {
 public:
  CardLinks(std::span<const Sketch* const> sketches, Index targets, double strength) {
    std::vector<Count> ends;
    std::vector<double> weights;
    for (const Sketch* sketch : sketches) {
      for (const Count end : sketch->row_ends) ends.push_back(rows_.count + end);
      weights.insert(weights.end(), sketch->row_weights.begin(), sketch->row_weights.end());
      rows_.count += std::ssize(sketch->entries);
    }
    const Count rows = std::ssize(ends);
    Sketch::Entry* next = rows_.entries.reserve(rows_.count);
    rows_.ends.upload(ends.data(), rows);
    weights_.upload(weights.data(), rows);
    wait_for_card();
    for (const Sketch* sketch : sketches) {
      upload_alongside(sketch->entries.data(), std::ssize(sketch->entries), next);
      next += sketch->entries.size();
    }
    multiply_sparse(rows_.lines(), {}, factors_.reserve(rows));
    divide_weights(weights_.data(), strength, rows, factors_.data());
    const EntryHeap heap(rows_.count, rows);
    loosen_transposed(rows_.lines(), heap.loose());
    columns_ = heap.sorted(rows_.count, targets);
    per_row_.reserve(rows);
    per_target_.reserve(2 * targets);
  }

  Vector column_sums_and_diagonal() override {
    const Index m = columns_.ends.size();
    multiply_sparse(columns_.lines(), {.vector = weights_.data()}, per_target_.data());
    multiply_sparse(columns_.lines(), {.vector = factors_.data(), .squared = true}, per_target_.data() + m);
    return download(2 * m);
  }

  Vector times(const Vector& vector) override {
    multiply_sparse(rows_.lines(),
                    {.vector = per_target_.upload(vector.data(), vector.size()), .factors = factors_.data()},
                    per_row_.data());
    multiply_sparse(columns_.lines(), {.vector = per_row_.data()}, per_target_.data());
    return download(vector.size());
  }

 private:
  Vector download(Index size) const {
    Vector found(size);
    per_target_.download(found.data(), size);
    return found;
  }

  SparseMatrix rows_;
  SparseMatrix columns_;
  Array<double> weights_;
  Array<double> factors_;  ///< Row weight over row sum.
  Array<double> per_row_;
  Array<double> per_target_;
};

}  // namespace
}  // namespace stot::gpu

std::unique_ptr<stot::Links> stot::make_cuda_links(std::span<const Sketch* const> sketches, Index targets,
                                                   double strength) {
  try {
    return std::make_unique<gpu::CardLinks>(sketches, targets, strength);
  } catch (const gpu::OutOfCardMemory&) {
    return nullptr;
  }
}
