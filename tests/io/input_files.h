#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hdf5.h>

#include <filesystem>
#include <fstream>

#include "hdf5/library.h"
#include "stot/core/error.h"
#include "stot/io/open.h"

namespace stot {

using Extents = std::vector<hsize_t>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Runs each test in an empty folder of its own.
class InputFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = std::filesystem::temp_directory_path() / "stot-io-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    folder_ = folder;
    std::filesystem::current_path(folder_);
  }

  void TearDown() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

inline std::string write_bytes(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline std::string read_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// 0, 1, 2, ...: each value tells where it was stored.
inline Matrix counting(Index rows, Index columns) {
  Matrix values(rows, columns);
  for (Index i = 0; i < values.size(); ++i) values.data()[i] = static_cast<double>(i);
  return values;
}

struct StoredAs {
  Extents shape;  ///< Empty: that of the matrix.
  Extents chunk;
  bool compressed = false;
  bool checksummed = false;
  hid_t type = H5T_IEEE_F32LE;
};

/// Adds a dataset to a file, which is made if need be.
inline void write_dataset(const std::string& path, const std::string& name, const Matrix& values,
                          StoredAs as = {}) {
  if (as.shape.empty()) as.shape = {static_cast<hsize_t>(values.rows()), static_cast<hsize_t>(values.cols())};
  const hdf5::Handle file(std::filesystem::exists(path)
                              ? H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                              : H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT),
                          path);
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  const int rank = static_cast<int>(as.shape.size());
  if (!as.chunk.empty()) H5Pset_chunk(creation, rank, as.chunk.data());
  if (as.compressed) {
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, 1);
  }
  if (as.checksummed) H5Pset_fletcher32(creation);
  const hdf5::Handle space(H5Screate_simple(rank, as.shape.data(), nullptr));
  const hdf5::Handle dataset(
      H5Dcreate2(file, name.c_str(), as.type, space, H5P_DEFAULT, creation, H5P_DEFAULT), name);
  hdf5::check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), name);
}

inline Matrix read_rows(const Source& source, RowRange rows) {
  Matrix points(rows.count, source.info().dimension);
  source.read(rows, points.data());
  return points;
}

inline Matrix read_all(const std::string& spec, const Selectors& selectors = {}) {
  const SourcePtr source = open_source(spec, selectors);
  return read_rows(*source, {0, *source->info().rows});
}

inline std::vector<double> read_all_weights(const std::string& spec, const Selectors& selectors = {}) {
  const SourcePtr source = open_source(spec, selectors);
  std::vector<double> weights(*source->info().rows);
  source->read_weights({0, std::ssize(weights)}, weights.data());
  return weights;
}

inline std::vector<std::string> label_texts(const std::string& spec, const Selectors& selectors) {
  const Labels labels = read_labels(spec, selectors);
  std::vector<std::string> texts;
  for (const Index code : labels.codes) texts.push_back(labels.names.at(code));
  return texts;
}

/// The message with which reading all rows is refused.
inline std::string read_refusal(const std::string& spec, const Selectors& selectors = {}) {
  try {
    read_all(spec, selectors);
  } catch (const InputError& error) {
    return error.what();
  }
  return "was read";
}

inline bool same_matrix(const Matrix& a, const Matrix& b) {
  return a.rows() == b.rows() && a.cols() == b.cols() && a == b;
}

}  // namespace stot
