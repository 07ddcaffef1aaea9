#include <algorithm>
#include <filesystem>

#include "hdf5/dataset.h"
#include "storage/chunked_store.h"
#include "storage/refuse.h"

namespace stot::reading {
namespace {

/// HDF5 finds a chunk's address by going through all chunks before it.
constexpr Index kMostLocatedChunks = 1 << 15;

/// Elements as H5Dread gives them, without those fields that would make it allocate.
class LibraryReader {
 public:
  explicit LibraryReader(DatasetPtr dataset)
      : dataset_(std::move(dataset)), type_(direct_fields_only(*dataset_->element.type)) {
    const hdf5::Lock lock;
    item_size_ = static_cast<Index>(H5Tget_size(*dataset_->element.type));
  }

  Index item_size() const { return item_size_; }

  void read(const Box& box, const Shape& room, Buffer& out) const {
    // HDF5 leaves parts that were never written as they are if the dataset has no fill value.
    out.resize(product(room) * item_size_);
    std::memset(out.data(), 0, out.size());
    dataset_->read(type_, box, room, out.data());
  }

 private:
  DatasetPtr dataset_;
  hdf5::Handle type_;
  Index item_size_ = 0;
};

class LibraryStore final : public Store {
 public:
  explicit LibraryStore(DatasetPtr dataset) : reader_(std::move(dataset)) {}

  void visit(const Box& box, const BlockSink& sink) const override {
    Buffer elements;
    reader_.read(box, box.count, elements);
    sink(block_within(elements.data(), box, reader_.item_size(), box));
  }

 private:
  LibraryReader reader_;
};

/// False if chunks must pass through H5Dread.
bool can_decode(const Dataset& dataset) {
  unsigned options = 0;
  H5Pget_chunk_opts(dataset.creation, &options);
  return (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) == 0 &&
         !has_indirect_values(*dataset.element.type) &&
         std::all_of(dataset.filters.begin(), dataset.filters.end(),
                     [](const Filter& filter) { return known_filter_name(filter.id) != nullptr; });
}

/// Versions of HDF5 disagree on chunk addresses behind a user block or along a later unlimited axis.
bool can_locate_chunks(const Dataset& dataset) {
  const hdf5::Handle file(H5Iget_file_id(*dataset.handle));
  hsize_t user_block = 0;
  H5Pget_userblock(hdf5::Handle(H5Fget_create_plist(file)), &user_block);
  hsize_t limits[H5S_MAX_RANK];
  const int rank = H5Sget_simple_extent_dims(hdf5::Handle(H5Dget_space(*dataset.handle)), nullptr, limits);
  return user_block == 0 && rank > 0 && std::count(limits + 1, limits + rank, H5S_UNLIMITED) == 0 &&
         product(dataset.shape) / product(dataset.chunk) <= kMostLocatedChunks;
}

class DatasetChunks final : public Chunks {
 public:
  explicit DatasetChunks(const DatasetPtr& dataset) : dataset_(dataset), reader_(dataset) {
    const hdf5::Lock lock;
    decodable_ = can_decode(*dataset);
    if (decodable_ && dataset->filters.empty() && can_locate_chunks(*dataset)) {
      file_ = std::make_unique<InputFile>(dataset->file);
    }
  }

  void decode(std::span<const Shape> origins, std::span<Buffer> out) const override {
    const Index size = product(dataset_->chunk) * reader_.item_size();
    std::vector<unsigned> skipped(origins.size());
    {
      const hdf5::Lock lock;
      for (size_t i = 0; i < origins.size(); ++i) {
        if (decodable_ && fetch(origins[i], size, out[i], skipped[i])) continue;
        reader_.read(intersection({origins[i], dataset_->chunk}, whole(dataset_->shape)), dataset_->chunk,
                     out[i]);
        skipped[i] = ~0U;
      }
    }
    for (size_t i = 0; i < origins.size(); ++i) {
      if (const char* fault = undo_filters(dataset_->filters, skipped[i], size, out[i])) {
        refuse("{} is corrupt: {}", describe(origins[i]), fault);
      }
    }
  }

  const Bytes* plain_file() const override { return file_.get(); }

  std::optional<Index> plain_offset(const Shape& origin) const override {
    const std::vector<hsize_t> position(origin.begin(), origin.end());
    unsigned skipped = 0;
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    const hdf5::Lock lock;
    if (H5Dget_chunk_info_by_coord(*dataset_->handle, position.data(), &skipped, &address, &size) < 0 ||
        address >= static_cast<haddr_t>(file_->size())) {
      return std::nullopt;
    }
    return static_cast<Index>(address);
  }

 private:
  /// False for a chunk that was never written, or whose index entry H5Dread should complain about.
  bool fetch(const Shape& origin, Index size, Buffer& out, unsigned& skipped) const {
    const std::vector<hsize_t> position(origin.begin(), origin.end());
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(*dataset_->handle, position.data(), &stored) < 0 || stored == 0)
      return false;
    if (stored > 2 * static_cast<hsize_t>(size) + 4096)
      refuse("{} is corrupt: it is too long", describe(origin));
    out.resize(std::max(static_cast<Index>(stored), stage_bytes(size)));
    out.resize(static_cast<Index>(stored));
#if H5_VERSION_GE(2, 0, 0)
    size_t room = stored;
    const herr_t status =
        H5Dread_chunk2(*dataset_->handle, H5P_DEFAULT, position.data(), &skipped, out.data(), &room);
#else
    const herr_t status =
        H5Dread_chunk(*dataset_->handle, H5P_DEFAULT, position.data(), &skipped, out.data());
#endif
    if (status < 0) hdf5::fail(describe(origin) + " cannot be read");
    return true;
  }

  std::string describe(const Shape& origin) const {
    return fmt::format("{}: the chunk that starts in row {} (counting from 0)", dataset_->name, origin[0]);
  }

  DatasetPtr dataset_;
  LibraryReader reader_;
  bool decodable_ = false;
  std::unique_ptr<InputFile> file_;
};

/// Raw data kept in other files reads as zeros where they end too soon.
void check_external_files(const Dataset& dataset, Index bytes, Session& session) {
  for (int part = 0; part < H5Pget_external_count(dataset.creation) && bytes > 0; ++part) {
    char path[4096] = "";
    off_t offset = 0;
    hsize_t size = 0;
    H5Pget_external(dataset.creation, part, sizeof path - 1, path, &offset, &size);
    session.note_file(path);
    const auto used = static_cast<Index>(std::min<hsize_t>(size, bytes));
    std::error_code error;
    const auto length = static_cast<Index>(std::filesystem::file_size(path, error));
    if (error || length - used < offset)
      refuse("{}: its external file {} is missing or truncated", dataset.name, path);
    bytes -= used;
  }
}

}  // namespace

StorePtr open_store(const DatasetPtr& dataset, bool samples_last, const SessionPtr& session, int depth) {
  const hdf5::Lock lock;
  session->note_file(dataset->file);
  const auto item_size = static_cast<Index>(H5Tget_size(*dataset->element.type));
  const Index bytes = product({product(dataset->shape), item_size});
  if (bytes > kLargestCount)
    refuse("{}: the shape {} is too large to be real", dataset->name, describe_shape(dataset->shape));
  if (dataset->layout == H5D_CHUNKED && bytes > 0) {
    dataset->require_filters();
    return chunked_store(std::make_unique<DatasetChunks>(dataset),
                         {dataset->name, dataset->shape, dataset->chunk, item_size, samples_last}, session);
  }
  auto library = std::make_shared<LibraryStore>(dataset);
  if (dataset->layout == H5D_VIRTUAL)
    return open_virtual_store(dataset, library, samples_last, session, depth);
  if (dataset->layout != H5D_CONTIGUOUS) return library;
  check_external_files(*dataset, bytes, *session);
  const haddr_t offset = H5Dget_offset(*dataset->handle);
  if (offset == HADDR_UNDEF || H5Dget_storage_size(*dataset->handle) == 0 ||
      has_indirect_values(*dataset->element.type)) {
    return library;
  }
  auto file = std::make_shared<InputFile>(dataset->file);
  if (offset > static_cast<haddr_t>(file->size()) || file->size() - static_cast<Index>(offset) < bytes) {
    refuse("{}: the file is truncated: it ends before the dataset does", dataset->name);
  }
  return plain_store(std::move(file), static_cast<Index>(offset), dataset->shape, item_size);
}

}  // namespace stot::reading
