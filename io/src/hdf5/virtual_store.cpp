#include <unistd.h>

#include <filesystem>

#include "hdf5/dataset.h"
#include "storage/open_few.h"
#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr int kDeepestVirtualDataset = 8;

/// One shard of a virtual dataset.
struct Mapping {
  std::string file;
  std::string dataset;
  Box here;
  Box there;
  std::vector<std::pair<size_t, size_t>> axes;  ///< Those longer than 1, here and there.
};

std::string mapping_name(ssize_t (*get)(hid_t, size_t, char*, size_t), const Dataset& dataset,
                         size_t number) {
  std::string name(hdf5::check(get(dataset.creation, number, nullptr, 0), dataset.name), '\0');
  get(dataset.creation, number, name.data(), name.size() + 1);
  return name;
}

/// In a shard's name, "%b" stands for a block's number and "%%" for a percent sign.
std::string expand_name(const std::string& pattern, Index block) {
  std::string name;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool escape = pattern[i] == '%' && i + 1 < pattern.size();
    if (escape) ++i;
    name += escape && pattern[i] == 'b' ? std::to_string(block) : pattern.substr(i, 1);
  }
  return name;
}

/// Looks where HDF5 does: at an absolute name, then under HDF5_VDS_PREFIX, beside the virtual dataset, and
/// here.
std::optional<std::string> locate_shard(const std::string& name, const std::string& virtual_file) {
  namespace fs = std::filesystem;
  if (name == ".") return virtual_file;
  std::error_code error;
  const fs::path relative = name.starts_with('/') ? fs::path(name).filename() : fs::path(name);
  std::vector<fs::path> places;
  if (name.starts_with('/')) places.emplace_back(name);
  if (const char* prefixes = std::getenv("HDF5_VDS_PREFIX")) {
    for (std::string_view prefix : split(prefixes, ':')) {
      constexpr std::string_view kOrigin = "${ORIGIN}";
      const bool from_origin = prefix.starts_with(kOrigin);
      const std::string origin = fs::absolute(virtual_file, error).parent_path();
      places.push_back(
          fs::path(from_origin ? origin + std::string(prefix.substr(kOrigin.size())) : std::string(prefix)) /
          relative);
    }
  }
  places.insert(places.end(), {fs::path(virtual_file).parent_path() / relative, relative,
                               fs::canonical(virtual_file, error).parent_path() / relative});
  for (const fs::path& place : places) {
    if (fs::is_regular_file(place, error)) return place;
  }
  return std::nullopt;
}

DatasetPtr open_shard(const Mapping& mapping, const std::string& owner) {
  const hdf5::Lock lock;
  const std::string name = mapping.file + ":" + mapping.dataset;
  auto handle = std::make_shared<const hdf5::Handle>(
      H5Dopen2(hdf5::open_file(mapping.file), mapping.dataset.c_str(), H5P_DEFAULT));
  if (!handle->valid()) refuse("{}: the shard {} of this virtual dataset is missing", owner, name);
  return Dataset::open(std::move(handle), name);
}

/// The bounds of a selection within `shape`, and whether it fills them. Empty bounds if it has none.
std::pair<Box, bool> selected_box(hid_t space, const Shape& shape) {
  if (H5Sget_select_type(space) == H5S_SEL_ALL) return {whole(shape), true};
  hsize_t first[H5S_MAX_RANK];
  hsize_t last[H5S_MAX_RANK];
  Box box;
  if (H5Sget_simple_extent_ndims(space) != std::ssize(shape) ||
      H5Sget_select_bounds(space, first, last) < 0) {
    return {box, false};
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (last[axis] > kLargestCount) return {{}, false};
    box.start.push_back(static_cast<Index>(first[axis]));
    box.count.push_back(static_cast<Index>(last[axis] - first[axis] + 1));
  }
  return {box, product(box.count) == H5Sget_select_npoints(space)};
}

/// False unless the boxes have the same shape but for axes of length 1.
bool pair_axes(Mapping& mapping) {
  const Shape& here = mapping.here.count;
  const Shape& there = mapping.there.count;
  for (size_t i = 0, j = 0;; ++i, ++j) {
    while (i < here.size() && here[i] == 1) ++i;
    while (j < there.size() && there[j] == 1) ++j;
    if (i == here.size() || j == there.size()) return i == here.size() && j == there.size() && j > 0;
    if (here[i] != there[j]) return false;
    mapping.axes.emplace_back(i, j);
  }
}

/// Reads boxes that are mapped onto boxes straight from the shards.
class VirtualStore final : public Store {
 public:
  VirtualStore(DatasetPtr dataset, StorePtr library, bool samples_last, SessionPtr session, int depth)
      : dataset_(std::move(dataset)),
        library_(std::move(library)),
        samples_last_(samples_last),
        session_(std::move(session)),
        depth_(depth) {
    size_t count = 0;
    hdf5::check(H5Pget_virtual_count(dataset_->creation, &count), dataset_->name);
    for (size_t number = 0; number < count; ++number) add_mapping(number);
  }

  void visit(const Box& box, const BlockSink& sink) const override {
    std::vector<std::pair<size_t, Box>> parts;
    Index covered = 0;
    bool overlap = false;
    for (size_t number = 0; only_boxes_ && number < mappings_.size(); ++number) {
      Box part = intersection(mappings_[number].here, box);
      if (product(part.count) == 0) continue;
      for (const auto& other : parts)
        overlap = overlap || product(intersection(other.second, part).count) > 0;
      covered += product(part.count);
      parts.emplace_back(number, std::move(part));
    }
    if (overlap || covered != product(box.count)) return visit_through_library(box, sink);
    for (const auto& [number, part] : parts) visit_shard(number, part, sink);
  }

 private:
  void add_mapping(size_t number) {
    const std::string file = mapping_name(H5Pget_virtual_filename, *dataset_, number);
    const std::string name = mapping_name(H5Pget_virtual_dsetname, *dataset_, number);
    if (expand_name(file + name, 0) != expand_name(file + name, 1)) return add_series(file, name);
    const std::optional<std::string> path = locate_shard(expand_name(file, 0), dataset_->file);
    if (!path) refuse("{}: the shard {} of this virtual dataset is missing", dataset_->name, file);

    Mapping mapping{*path, expand_name(name, 0)};
    const DatasetPtr shard = open_shard(mapping, dataset_->name);
    const hdf5::Handle here_space(H5Pget_virtual_vspace(dataset_->creation, number), dataset_->name);
    const auto [here, fills_here] = selected_box(here_space, dataset_->shape);
    const auto [there, fills_there] = selected_box(
        hdf5::Handle(H5Pget_virtual_srcspace(dataset_->creation, number), dataset_->name), shard->shape);
    if (!there.count.empty() && !here.count.empty() &&
        (intersection(there, whole(shard->shape)).count != there.count ||
         product(there.count) < H5Sget_select_npoints(here_space))) {
      refuse("{}: its shard {} is only {}, so rows are missing", dataset_->name, shard->name,
             describe_shape(shard->shape));
    }
    mapping.here = here;
    mapping.there = there;
    only_boxes_ = only_boxes_ && fills_here && fills_there && pair_axes(mapping) &&
                  H5Tequal(*shard->element.type, *dataset_->element.type) > 0;
    files_.insert(mapping.file);
    session_->cache.begin_shard();
    shards_.get(mappings_.size(), [&] { return open_store(shard, samples_last_, session_, depth_ + 1); });
    mappings_.push_back(std::move(mapping));
  }

  /// Numbered shards, which end at the first that does not exist.
  void add_series(const std::string& file, const std::string& name) {
    only_boxes_ = false;
    for (Index block = 0;; ++block) {
      const std::optional<std::string> path = locate_shard(expand_name(file, block), dataset_->file);
      const std::string shard = expand_name(name, block);
      if (!path || H5Lexists(hdf5::open_file(*path), shard.c_str(), H5P_DEFAULT) <= 0) return;
      session_->note_file(*path);
      files_.insert(*path);
      open_shard({*path, shard}, dataset_->name)->require_filters();
    }
  }

  /// HDF5 keeps every shard open, and reads zeros for those that it cannot open.
  void visit_through_library(const Box& box, const BlockSink& sink) const {
    const size_t needed = files_.size() + 4 * OpenFew<Store>::kMostOpen;
    if (const long limit = sysconf(_SC_OPEN_MAX); limit > 0 && needed > static_cast<size_t>(limit)) {
      refuse("{}: all its {} shards must be open at once, which needs `ulimit -n {}`", dataset_->name,
             files_.size(), needed);
    }
    library_->visit(box, sink);
  }

  void visit_shard(size_t number, const Box& part, const BlockSink& sink) const {
    const Mapping& mapping = mappings_[number];
    const StorePtr shard = shards_.get(number, [&] {
      session_->cache.begin_shard();
      return open_store(open_shard(mapping, dataset_->name), samples_last_, session_, depth_ + 1);
    });
    Box wanted = mapping.there;
    for (const auto& [here, there] : mapping.axes) {
      wanted.start[there] += part.start[here] - mapping.here.start[here];
      wanted.count[there] = part.count[here];
    }
    Block moved{nullptr, part, Shape(part.start.size())};
    shard->visit(wanted, [&](const Block& block) {
      moved.data = block.data;
      for (const auto& [here, there] : mapping.axes) {
        moved.box.start[here] = part.start[here] + block.box.start[there] - wanted.start[there];
        moved.box.count[here] = block.box.count[there];
        moved.strides[here] = block.strides[there];
      }
      sink(moved);
    });
  }

  DatasetPtr dataset_;
  StorePtr library_;
  bool samples_last_;
  SessionPtr session_;
  int depth_;
  std::vector<Mapping> mappings_;
  std::set<std::string> files_;
  bool only_boxes_ = true;
  mutable OpenFew<Store> shards_;
};

}  // namespace

StorePtr open_virtual_store(const DatasetPtr& dataset, StorePtr library, bool samples_last,
                            const SessionPtr& session, int depth) {
  if (depth > kDeepestVirtualDataset)
    refuse("{}: virtual datasets refer to each other in a circle", dataset->name);
  const hdf5::Lock lock;
  return std::make_shared<VirtualStore>(dataset, std::move(library), samples_last, session, depth);
}

}  // namespace stot::reading
