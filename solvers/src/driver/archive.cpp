#include "driver/archive.h"

#include <numeric>

#include "stot/core/error.h"

namespace stot {

std::vector<double> Archive::find(const std::string& name) const {
  if (ranks_.rank() > 0) return ranks_.gather({});
  const auto found = checkpoint_.state.find(prefix_ + name);
  if (found == checkpoint_.state.end()) throw InputError("the checkpoint lacks '" + prefix_ + name + "'");
  return ranks_.gather(found->second);
}

void Archive::field(const std::string& name, Vector& values) {
  if (loading()) {
    const std::vector<double> stored = find(name);
    values = Eigen::Map<const Vector>(stored.data(), std::ssize(stored));
  } else {
    checkpoint_.state[prefix_ + name].assign(values.begin(), values.end());
  }
}

void Archive::field(const std::string& name, Matrix& values) {
  Index rows = values.rows();
  Index columns = values.cols();
  field(name + ".rows", rows);
  field(name + ".columns", columns);
  if (!loading()) {
    checkpoint_.state[prefix_ + name].assign(values.data(), values.data() + values.size());
  } else if (const std::vector<double> stored = find(name); std::ssize(stored) == rows * columns) {
    values = Eigen::Map<const Matrix>(stored.data(), rows, columns);
  } else {
    throw InputError("the checkpoint's '" + prefix_ + name + "' has the wrong size");
  }
}

void Archive::shared_field(const std::string& name, Vector& values) {
  if (!loading()) ranks_.complete(values.data(), values.size());
  field(name, values);
}

void Archive::joined_field(const std::string& name, std::vector<double>& values) {
  if (loading()) {
    values = find(name);
  } else if (std::vector<double> all = ranks_.gather(values); ranks_.rank() == 0) {
    checkpoint_.state[prefix_ + name] = std::move(all);
  }
}

void Archive::field(const std::string& name, Sketch& sketch) {
  std::vector<double> targets;
  std::vector<double> shares;
  for (const Sketch::Entry& entry : sketch.entries) {
    targets.push_back(entry.target);
    shares.push_back(entry.share);
  }
  std::vector<double> lengths(sketch.row_ends.size());
  std::adjacent_difference(sketch.row_ends.begin(), sketch.row_ends.end(), lengths.begin());
  std::vector<double> weights = sketch.row_weights;
  std::vector<double> rows_by_rank{static_cast<double>(lengths.size())};
  joined_field(name + ".targets", targets);
  joined_field(name + ".shares", shares);
  joined_field(name + ".row_lengths", lengths);
  joined_field(name + ".row_weights", weights);
  joined_field(name + ".rows_by_rank", rows_by_rank);
  if (!loading()) return;

  // A sketch's rows may lie on any rank, but only where they were do they give the same bits.
  RowRange own = ranks_.share(std::ssize(lengths));
  if (std::ssize(rows_by_rank) == ranks_.size()) {
    own = {static_cast<Index>(std::reduce(rows_by_rank.begin(), rows_by_rank.begin() + ranks_.rank())),
           static_cast<Index>(rows_by_rank[ranks_.rank()])};
  }
  sketch.clear();
  for (Index row = 0, entry = 0; row < own.first + own.count; ++row) {
    for (const Index end = entry + static_cast<Index>(lengths.at(row)); entry < end; ++entry) {
      if (row < own.first) continue;
      sketch.entries.push_back(
          {static_cast<std::int32_t>(targets.at(entry)), static_cast<float>(shares.at(entry))});
    }
    sketch.close_row(weights.at(row));
  }
}

}  // namespace stot
