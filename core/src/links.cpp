#include "stot/core/links.h"

#include "cuda_entry.h"

namespace stot {
namespace {

class HostLinks final : public Links {
 public:
  HostLinks(std::span<const Sketch* const> sketches, Index targets, Index entries, double strength)
      : targets_(targets) {
    // The cut depends on the sketch alone, so that the sums do not depend on the number of threads.
    constexpr Index kMostParts = 8;
    const Index part_entries = std::max({Index{1} << 15, 4 * targets, entries / kMostParts});
    for (const Sketch* sketch : sketches) {
      const Index rows = std::ssize(sketch->row_ends);
      const Index pieces = std::max<Index>(1, std::ssize(sketch->entries) / part_entries);
      const Index even_pieces = pieces > 1 ? pieces / 2 * 2 : 1;
      for (Index piece = 0; piece < even_pieces; ++piece) {
        parts_.push_back({sketch, rows * piece / even_pieces, rows * (piece + 1) / even_pieces});
      }
    }
    partial_sums_.resize(parts_.size());
    pairs_ = sum_over_parts(2 * targets, [&](Part& part, double* out) {
      for (Index row = part.first_row; row < part.end_row; ++row) {
        double sum = 0;
        for (const auto& entry : part.row(row)) sum += entry.share;
        const double weight = part.sketch->row_weights[row];
        const double factor = sum > 0 ? strength * weight / sum : 0;
        part.row_factors.push_back(factor);
        for (const auto& entry : part.row(row)) {
          out[2 * Index{entry.target}] += weight * entry.share;
          out[2 * Index{entry.target} + 1] += factor * entry.share * entry.share;
        }
      }
    });
  }

  Vector column_sums_and_diagonal() override { return pairs_.reshaped(2, targets_).transpose().reshaped(); }

  Vector times(const Vector& vector) override {
    return sum_over_parts(targets_, [&](const Part& part, double* __restrict out) {
      const double* in = vector.data();
      for (Index row = part.first_row; row < part.end_row; ++row) {
        const auto entries = part.row(row);
        double sum = 0;
        for (const auto& entry : entries) sum += entry.share * in[entry.target];
        sum *= part.row_factors[row - part.first_row];
        for (const auto& entry : entries) out[entry.target] += entry.share * sum;
      }
    });
  }

 private:
  struct Part {
    const Sketch* sketch;
    Index first_row;
    Index end_row;
    std::vector<double> row_factors;  ///< Row weight over row sum.

    std::span<const Sketch::Entry> row(Index i) const {
      const Index first = i > 0 ? sketch->row_ends[i - 1] : 0;
      return {sketch->entries.data() + first, sketch->entries.data() + sketch->row_ends[i]};
    }
  };

  /// Sums what `add(part, out)` adds to a vector, over the parts and in their order.
  template <class Add>
  Vector sum_over_parts(Index size, Add add) {
    parallel_for(std::ssize(parts_), [&](Index index) {
      partial_sums_[index].setZero(size);
      add(parts_[index], partial_sums_[index].data());
    });
    Vector sum = partial_sums_[0];
    for (size_t index = 1; index < parts_.size(); ++index) sum += partial_sums_[index];
    return sum;
  }

  Index targets_;
  std::vector<Part> parts_;
  std::vector<Vector> partial_sums_;
  Vector pairs_;  ///< Each target's column sum and diagonal entry.
};

}  // namespace

std::unique_ptr<Links> make_links(Device device, std::span<const Sketch* const> sketches, Index targets,
                                  double strength) {
  Index entries = 0;
  for (const Sketch* sketch : sketches) entries += std::ssize(sketch->entries);
  // A smaller product takes less time than a trip to the card.
  constexpr Index kLeastCardEntries = Index{1} << 16;
  if (device == Device::cuda && entries >= kLeastCardEntries) {
    if (auto links = make_cuda_links(sketches, targets, strength)) return links;
  }
  return std::make_unique<HostLinks>(sketches, targets, entries, strength);
}

}  // namespace stot
