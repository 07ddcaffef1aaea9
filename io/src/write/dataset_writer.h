#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "hdf5/library.h"
#include "stot/io/hdf5_writer.h"

namespace stot::hdf5 {

/// Like check(), but a failed write is not the input's fault.
template <typename Status>
Status check_written(Status status, const std::string& file) {
  if (status < 0) throw std::runtime_error(file + ": cannot be written: " + last_error());
  return status;
}

/// Makes a dataset with the groups above it. It carries no time stamp, so equal data give equal files.
Handle create_dataset(hid_t file, const std::string& file_name, const std::string& name, hid_t type,
                      const std::vector<hsize_t>& shape, const std::vector<hsize_t>& chunk = {},
                      int gzip = 0);

/// Fills one numeric dataset from the first row to the last. Chunks are compressed in parallel, outside
/// HDF5 and its lock.
class DatasetWriter {
 public:
  DatasetWriter(hid_t file, std::string file_name, const std::string& name, const std::vector<Index>& shape,
                const Storage& storage);

  /// `type` is that of the values: float64 or int64.
  void append(const void* values, Element type, Index rows);
  bool full() const { return written_ == rows_; }

 private:
  void write_rows(const void* values, Element type, Index rows);
  void write_chunks(Index rows);
  std::vector<char> encode_chunk(Index first_row, Index first_column, Index rows) const;

  std::string file_name_;
  Storage storage_;
  Index rows_;
  Index columns_;
  Index element_bytes_;
  Handle dataset_;
  Index written_ = 0;
  std::vector<char> pending_;  ///< The rows after `written_`, in the dataset's type.
};

}  // namespace stot::hdf5
