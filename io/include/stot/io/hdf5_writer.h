#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "stot/core/runtime.h"
#include "stot/core/source.h"

namespace stot {

enum class Element { float64, float32, int64 };

/// How a dataset lies in the file.
struct Storage {
  Element element = Element::float64;
  Index chunk_rows = 0;     ///< 0: contiguous, or chunks of about 1 MB if compressed.
  Index chunk_columns = 0;  ///< 0: whole rows.
  int gzip = 0;             ///< The level, 1 to 9, applied after a byte shuffle. 0: none.
};

/// The most memory that filling a dataset of this shape holds.
Index writing_bytes(Index rows, Index columns, const Storage& storage);

/// Writes a new HDF5 file through an OutputFile: nothing appears under `path` before commit().
/// A name such as "plan/row" makes its groups. A failed write is a std::runtime_error.
class Hdf5Writer {
 public:
  using Attribute = std::variant<bool, Index, double, std::string>;

  explicit Hdf5Writer(const std::filesystem::path& path);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer();

  /// Starts a dataset that append() fills. `shape` is {rows} or {rows, columns}.
  void create(const std::string& name, const std::vector<Index>& shape, const Storage& storage = {});
  /// Adds the next rows, converted to the dataset's element type. Datasets may be filled in turns.
  void append(const std::string& name, const double* values, Index rows);
  void append(const std::string& name, const Index* values, Index rows);

  // Whole datasets.
  void write(const std::string& name, const Vector& values);
  void write(const std::string& name, const Matrix& values);
  void write(const std::string& name, const IndexVector& values);
  void write(const std::string& name, const IndexMatrix& values);
  void write(const std::string& name, const std::vector<std::string>& values);
  /// Streams a finite source into `group`/points and, if it is weighted, `group`/weights. `on_rows` is
  /// told the size of each batch.
  void write(const std::string& group, const Source& source, const Storage& storage, const Runtime& runtime,
             const std::function<void(Index)>& on_rows = {});

  /// An attribute of the root group.
  void set_attribute(const std::string& name, const Attribute& value);

  /// Every dataset must be full.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stot
