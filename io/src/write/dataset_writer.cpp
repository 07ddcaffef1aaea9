#include "write/dataset_writer.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "stot/core/error.h"
#include "stot/core/runtime.h"

namespace stot::hdf5 {
namespace {

constexpr Index kWrittenChunkBytes = Index{1} << 20;
constexpr Index kPendingBytes = 8 * kWrittenChunkBytes;

hid_t stored_type(Element element) {
  if (element == Element::int64) return H5T_NATIVE_INT64;
  return element == Element::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

Index bytes_of(Element element) { return element == Element::float32 ? 4 : 8; }

Storage fit_chunks(Storage storage, Index rows, Index columns, Index element_bytes) {
  const bool chunked = storage.gzip > 0 || storage.chunk_rows > 0 || storage.chunk_columns > 0;
  if (!chunked || rows == 0 || columns == 0) return {.element = storage.element};
  if (storage.chunk_columns == 0 || storage.chunk_columns > columns) storage.chunk_columns = columns;
  if (storage.chunk_rows == 0) storage.chunk_rows = divide_up(kWrittenChunkBytes, columns * element_bytes);
  storage.chunk_rows = std::min(storage.chunk_rows, rows);
  if (storage.chunk_rows * storage.chunk_columns * element_bytes >= Index{1} << 32) {
    throw InputError("an HDF5 chunk must be smaller than 4 GiB; choose fewer rows per chunk");
  }
  return storage;
}

std::vector<char> shuffle_and_deflate(const std::vector<char>& plain, Index element_bytes, int level) {
  const Index count = Index(plain.size()) / element_bytes;
  std::vector<char> shuffled(plain.size());
  for (Index byte = 0; byte < element_bytes; ++byte) {
    for (Index i = 0; i < count; ++i) shuffled[byte * count + i] = plain[i * element_bytes + byte];
  }
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), &libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::vector<char> packed(libdeflate_zlib_compress_bound(compressor.get(), plain.size()));
  packed.resize(libdeflate_zlib_compress(compressor.get(), shuffled.data(), shuffled.size(), packed.data(),
                                         packed.size()));
  return packed;
}

}  // namespace

Handle create_dataset(hid_t file, const std::string& file_name, const std::string& name, hid_t type,
                      const std::vector<hsize_t>& shape, const std::vector<hsize_t>& chunk, int gzip) {
  const Lock lock;
  const Handle space(H5Screate_simple(int(shape.size()), shape.data(), nullptr));
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(layout, false);
  if (!chunk.empty()) H5Pset_chunk(layout, int(shape.size()), chunk.data());
  if (gzip > 0) {
    H5Pset_shuffle(layout);
    H5Pset_deflate(layout, gzip);
  }
  return Handle(
      check_written(H5Dcreate2(file, name.c_str(), type, space, links, layout, H5P_DEFAULT), file_name));
}

DatasetWriter::DatasetWriter(hid_t file, std::string file_name, const std::string& name,
                             const std::vector<Index>& shape, const Storage& storage)
    : file_name_(std::move(file_name)),
      rows_(shape.at(0)),
      columns_(shape.size() > 1 ? shape[1] : 1),
      element_bytes_(bytes_of(storage.element)) {
  storage_ = fit_chunks(storage, rows_, columns_, element_bytes_);
  std::vector<hsize_t> chunk;
  if (storage_.chunk_rows > 0) chunk = {hsize_t(storage_.chunk_rows), hsize_t(storage_.chunk_columns)};
  const Lock lock;
  dataset_ = create_dataset(file, file_name_, name, stored_type(storage_.element),
                            {shape.begin(), shape.end()}, chunk, storage_.gzip);
}

void DatasetWriter::append(const void* values, Element type, Index rows) {
  const Index held = storage_.chunk_rows > 0 ? Index(pending_.size()) / (columns_ * element_bytes_) : 0;
  if (written_ + held + rows > rows_) throw std::logic_error(file_name_ + ": more rows than a dataset holds");
  if (rows == 0) return;
  if (type == Element::float64 && storage_.element == Element::float32) {
    // HDF5's own conversion is several times slower.
    const Eigen::VectorXf narrow =
        Vector::Map(static_cast<const double*>(values), rows * columns_).cast<float>();
    return append(narrow.data(), Element::float32, rows);
  }
  if (storage_.chunk_rows == 0) return write_rows(values, type, rows);

  const size_t start = pending_.size();
  const auto* bytes = static_cast<const char*>(values);
  pending_.insert(pending_.end(), bytes, bytes + rows * columns_ * bytes_of(type));
  {
    const Lock lock;
    check_written(H5Tconvert(stored_type(type), stored_type(storage_.element), rows * columns_,
                             &pending_[start], nullptr, H5P_DEFAULT),
                  file_name_);
  }
  pending_.resize(start + rows * columns_ * element_bytes_);
  if (written_ + held + rows == rows_) {
    write_chunks(held + rows);
  } else if (pending_.size() >= kPendingBytes) {
    write_chunks((held + rows) / storage_.chunk_rows * storage_.chunk_rows);
  }
}

void DatasetWriter::write_rows(const void* values, Element type, Index rows) {
  if (columns_ > 0) {
    const Lock lock;
    const hsize_t start[] = {hsize_t(written_), 0};
    const hsize_t count[] = {hsize_t(rows), hsize_t(columns_)};
    const Handle in_file(H5Dget_space(dataset_));
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, nullptr, count, nullptr);
    const Handle in_memory(H5Screate_simple(H5Sget_simple_extent_ndims(in_file), count, nullptr));
    check_written(H5Dwrite(dataset_, stored_type(type), in_memory, in_file, H5P_DEFAULT, values), file_name_);
  }
  written_ += rows;
}

void DatasetWriter::write_chunks(Index rows) {
  const Index across = divide_up(columns_, storage_.chunk_columns);
  std::vector<std::vector<char>> chunks(divide_up(rows, storage_.chunk_rows) * across);
  const auto row_of = [&](Index chunk) { return chunk / across * storage_.chunk_rows; };
  const auto column_of = [&](Index chunk) { return chunk % across * storage_.chunk_columns; };
  parallel_for(Index(chunks.size()), [&](Index i) {
    chunks[i] = encode_chunk(row_of(i), column_of(i), std::min(storage_.chunk_rows, rows - row_of(i)));
  });
  const Lock lock;
  for (Index i = 0; i < Index(chunks.size()); ++i) {
    const hsize_t corner[] = {hsize_t(written_ + row_of(i)), hsize_t(column_of(i))};
    check_written(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner, chunks[i].size(), chunks[i].data()),
                  file_name_);
  }
  pending_.erase(pending_.begin(), pending_.begin() + rows * columns_ * element_bytes_);
  written_ += rows;
}

std::vector<char> DatasetWriter::encode_chunk(Index first_row, Index first_column, Index rows) const {
  // Chunks at the edges have the full size too.
  const Index row_bytes = storage_.chunk_columns * element_bytes_;
  const Index used_bytes = std::min(storage_.chunk_columns, columns_ - first_column) * element_bytes_;
  std::vector<char> chunk(storage_.chunk_rows * row_bytes);
  for (Index i = 0; i < rows; ++i) {
    const Index offset = ((first_row + i) * columns_ + first_column) * element_bytes_;
    std::memcpy(&chunk[i * row_bytes], &pending_[offset], used_bytes);
  }
  if (storage_.gzip == 0) return chunk;
  return shuffle_and_deflate(chunk, element_bytes_, storage_.gzip);
}

}  // namespace stot::hdf5

stot::Index stot::writing_bytes(Index rows, Index columns, const Storage& storage) {
  const Index element_bytes = hdf5::bytes_of(storage.element);
  const Index band =
      hdf5::fit_chunks(storage, rows, columns, element_bytes).chunk_rows * columns * element_bytes;
  // The pending rows as their vector grows, and their chunks: plain, shuffled and compressed.
  return band == 0 ? 0 : 5 * (band + hdf5::kPendingBytes);
}
