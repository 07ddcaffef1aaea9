#include "driver/archive.h"

#include "stot/core/error.h"

namespace stot {

const std::vector<double>& Archive::find(const std::string& name) const {
  const auto found = checkpoint_.state.find(prefix_ + name);
  if (found == checkpoint_.state.end()) throw InputError("the checkpoint lacks '" + prefix_ + name + "'");
  return found->second;
}

void Archive::field(const std::string& name, Vector& values) {
  if (loading()) {
    values = Eigen::Map<const Vector>(find(name).data(), std::ssize(find(name)));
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
  } else if (std::ssize(find(name)) == rows * columns) {
    values = Eigen::Map<const Matrix>(find(name).data(), rows, columns);
  } else {
    throw InputError("the checkpoint's '" + prefix_ + name + "' has the wrong size");
  }
}

void Archive::field(const std::string& name, Sketch& sketch) {
  std::vector<std::int32_t> targets;
  std::vector<float> shares;
  for (const Sketch::Entry& entry : sketch.entries) {
    targets.push_back(entry.target);
    shares.push_back(entry.share);
  }
  field(name + ".targets", targets);
  field(name + ".shares", shares);
  field(name + ".row_ends", sketch.row_ends);
  field(name + ".row_weights", sketch.row_weights);
  if (!loading()) return;
  sketch.entries.resize(targets.size());
  for (size_t k = 0; k < targets.size(); ++k) sketch.entries[k] = {targets[k], shares.at(k)};
}

}  // namespace stot
