#include "hdf5/dataset.h"

#include <algorithm>

#include "storage/refuse.h"
#include "tables/shards.h"

namespace stot::reading {
namespace {

/// Lends a decompressor to HDF5, for the layouts that only it can read.
template <FilterId Id>
size_t library_filter(unsigned flags, size_t /*parameter_count*/, const unsigned* /*parameters*/, size_t size,
                      size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // HDF5 does not tell the chunk's size, which is below 4 GiB.
  for (size_t room = 8 * size + (1 << 16); room < size_t{1} << 35; room *= 8) {
    void* out = H5allocate_memory(room, false);
    if (out == nullptr) break;
    const Index made =
        decompress(Id, {static_cast<std::byte*>(*buffer), size}, {static_cast<std::byte*>(out), room});
    if (made > 0) {
      H5free_memory(std::exchange(*buffer, out));
      *capacity = room;
      return made;
    }
    H5free_memory(out);
  }
  return 0;
}

template <FilterId Id>
void lend_filter(int wanted) {
  if (wanted != Id) return;
  const H5Z_class2_t filter = {H5Z_CLASS_T_VERS,      Id,      0,       1,
                               known_filter_name(Id), nullptr, nullptr, library_filter<Id>};
  H5Zregister(&filter);
}

void read_filters(Dataset& dataset) {
  for (int step = 0; step < H5Pget_nfilters(dataset.creation); ++step) {
    unsigned flags = 0;
    std::vector<unsigned> parameters(32);
    size_t count = parameters.size();
    char name[64] = "";
    const int id =
        H5Pget_filter2(dataset.creation, step, &flags, &count, parameters.data(), sizeof name, name, nullptr);
    parameters.resize(std::min(count, parameters.size()));
    dataset.filters.push_back({id, std::move(parameters)});
    const std::string_view own_name(name, std::strcspn(name, ";:"));
    dataset.filter_names.push_back(known_filter_name(id) != nullptr ? known_filter_name(id)
                                   : own_name.empty()               ? fmt::format("filter {}", id)
                                                      : fmt::format("filter {} ({})", id, own_name));
  }
}

/// A memory type that holds nothing but the field at `path`.
hdf5::Handle type_of_field(hid_t field_type, const std::vector<std::string>& path) {
  hdf5::Handle type(H5Tcopy(field_type));
  for (auto name = path.rbegin(); name != path.rend(); ++name) {
    hdf5::Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
    H5Tinsert(record, name->c_str(), 0, type);
    type = std::move(record);
  }
  return type;
}

}  // namespace

DatasetPtr Dataset::open(SharedHandle handle, const std::string& label) {
  const hdf5::Lock lock;
  const hid_t id = *handle;
  auto dataset = std::make_shared<Dataset>(Dataset{.handle = std::move(handle), .name = label});
  dataset->file.resize(hdf5::check(H5Fget_name(id, nullptr, 0), label));
  H5Fget_name(id, dataset->file.data(), dataset->file.size() + 1);

  hsize_t extents[H5S_MAX_RANK];
  const hdf5::Handle space(H5Dget_space(id), label);
  const int rank = hdf5::check(H5Sget_simple_extent_dims(space, extents, nullptr), label);
  for (int axis = 0; axis < rank; ++axis)
    dataset->shape.push_back(std::min<hsize_t>(extents[axis], kLargestCount + 1));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) dataset->shape = {0};
  dataset->element = describe_element(hdf5::Handle(H5Dget_type(id), label));

  dataset->creation = hdf5::Handle(H5Dget_create_plist(id), label);
  dataset->layout = H5Pget_layout(dataset->creation);
  if (dataset->layout == H5D_CHUNKED) {
    if (H5Pget_chunk(dataset->creation, H5S_MAX_RANK, extents) != rank ||
        std::count(extents, extents + rank, 0) > 0) {
      refuse("{}: the shape of its chunks is corrupt", label);
    }
    dataset->chunk.assign(extents, extents + rank);
    read_filters(*dataset);
  }
  return dataset;
}

std::string Dataset::describe_storage() const {
  if (layout == H5D_VIRTUAL) return "virtual";
  if (layout != H5D_CHUNKED) return "contiguous";
  std::string text = "chunks of " + describe_shape(chunk);
  for (const std::string& filter : filter_names) text += ", " + filter;
  return text;
}

void Dataset::require_filters() const {
  const hdf5::Lock lock;
  for (size_t step = 0; step < filters.size(); ++step) {
    const int id = filters[step].id;
    if (H5Zfilter_avail(id) > 0) continue;
    if (known_filter_name(id) == nullptr) {
      refuse("{}: needs the HDF5 {}, which is not installed; HDF5_PLUGIN_PATH names the folder of plugins",
             name, filter_names[step]);
    }
    lend_filter<kLzf>(id);
    lend_filter<kBlosc>(id);
    lend_filter<kLz4>(id);
    lend_filter<kZstd>(id);
  }
}

void Dataset::read(hid_t memory_type, const Box& box, const Shape& room, void* out) const {
  using Extents = std::vector<hsize_t>;
  const Extents start(box.start.begin(), box.start.end());
  const Extents count(box.count.begin(), box.count.end());
  const Extents extents(room.begin(), room.end());
  const hdf5::Lock lock;
  const hdf5::Handle stored(H5Dget_space(*handle), name);
  const hdf5::Handle memory(H5Screate_simple(static_cast<int>(room.size()), extents.data(), nullptr), name);
  H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  H5Sselect_hyperslab(memory, H5S_SELECT_SET, Extents(room.size()).data(), nullptr, count.data(), nullptr);
  if (H5Dread(*handle, memory_type, memory, stored, H5P_DEFAULT, out) < 0) {
    hdf5::fail(fmt::format("{}: cannot read from row {} on (counting from 0)", name, box.start[0]));
  }
}

Column read_text_column(const Dataset& dataset, const Element& element, Index item, const std::string& name,
                        const SessionPtr& session) {
  const Index rows = product(dataset.shape);
  const size_t axis = std::max_element(dataset.shape.begin(), dataset.shape.end()) - dataset.shape.begin();
  const Index items = product(element.shape);
  if (dataset.shape.empty() || (rows > 0 && rows != dataset.shape[axis]) || (item < 0 && items != 1)) {
    refuse("{}: does not hold one text per row", name);
  }
  dataset.require_filters();
  if (session->purpose == Session::Purpose::shapes) return {scratch_vector(session, 0, rows, name), true};
  const Index offset = session->scratch->reserve(rows * sizeof(double));
  const Index step = std::max<Index>(1 << 14, dataset.chunk.empty() ? 0 : dataset.chunk[axis]);
  Dictionary dictionary;
  Box box = whole(dataset.shape);
  for (Index first = 0; first < rows; first += step) {
    session->runtime.check_cancelled();
    box.start[axis] = first;
    box.count[axis] = std::min(step, rows - first);
    const std::vector<std::string> texts = read_texts(
        *element.type, box.count[axis],
        [&](hid_t type, void* out) { dataset.read(type_of_field(type, element.path), box, box.count, out); });
    std::vector<double> codes;
    for (size_t i = std::max<Index>(item, 0); i < texts.size(); i += items)
      codes.push_back(dictionary.code(texts[i]));
    session->scratch->write(offset + first * sizeof(double), codes.size() * sizeof(double), codes.data());
  }
  return {scratch_vector(session, offset, rows, name), true, dictionary.take_names()};
}

}  // namespace stot::reading
