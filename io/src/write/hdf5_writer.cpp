#include "stot/io/hdf5_writer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "stot/core/pipeline.h"
#include "stot/io/output_file.h"
#include "write/dataset_writer.h"

namespace stot {
namespace {

hdf5::Handle utf8_string_type() {
  hdf5::Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

/// The enumeration that h5py reads as bool.
hdf5::Handle boolean_type() {
  hdf5::Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  const std::int8_t values[] = {0, 1};
  H5Tenum_insert(type, "FALSE", &values[0]);
  H5Tenum_insert(type, "TRUE", &values[1]);
  return type;
}

/// HDF5 does not survive a file whose closing fails, as it does on a full disk. So the last writes to a
/// file that is given up go to memory.
void divert_writes(hid_t file) {
  void* descriptor = nullptr;
  if (H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0) return;
  const int sink = memfd_create("discarded", MFD_CLOEXEC);
  if (sink < 0) return;
  dup2(sink, *static_cast<int*>(descriptor));
  close(sink);
}

}  // namespace

struct Hdf5Writer::State {
  OutputFile output;
  std::string name = output.path().string();
  hdf5::Handle file;
  std::map<std::string, hdf5::DatasetWriter> datasets;

  explicit State(const std::filesystem::path& path) : output(path) {}

  void put_attribute(const std::string& key, hid_t type, const void* value) const {
    const hdf5::Handle scalar(H5Screate(H5S_SCALAR));
    const hdf5::Handle attribute(
        hdf5::check_written(H5Acreate2(file, key.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT), name));
    hdf5::check_written(H5Awrite(attribute, type, value), name);
  }
};

Hdf5Writer::Hdf5Writer(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {
  const hdf5::Lock lock;
  const hdf5::Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(access);
  H5Pset_file_locking(access, false, true);
  const char* temporary = state_->output.temporary_path().c_str();
  state_->file = hdf5::Handle(
      hdf5::check_written(H5Fcreate(temporary, H5F_ACC_TRUNC, H5P_DEFAULT, access), state_->name));
}

Hdf5Writer::~Hdf5Writer() {
  const hdf5::Lock lock;
  if (state_->file.valid()) divert_writes(state_->file);
}

void Hdf5Writer::create(const std::string& name, const std::vector<Index>& shape, const Storage& storage) {
  state_->datasets.try_emplace(name, state_->file, state_->name, name, shape, storage);
}

void Hdf5Writer::append(const std::string& name, const double* values, Index rows) {
  state_->datasets.at(name).append(values, Element::float64, rows);
}

void Hdf5Writer::append(const std::string& name, const Index* values, Index rows) {
  state_->datasets.at(name).append(values, Element::int64, rows);
}

void Hdf5Writer::write(const std::string& name, const Vector& values) {
  create(name, {values.size()});
  append(name, values.data(), values.size());
}

void Hdf5Writer::write(const std::string& name, const Matrix& values) {
  create(name, {values.rows(), values.cols()});
  append(name, values.data(), values.rows());
}

void Hdf5Writer::write(const std::string& name, const IndexVector& values) {
  create(name, {values.size()}, {.element = Element::int64});
  append(name, values.data(), values.size());
}

void Hdf5Writer::write(const std::string& name, const IndexMatrix& values) {
  create(name, {values.rows(), values.cols()}, {.element = Element::int64});
  append(name, values.data(), values.rows());
}

void Hdf5Writer::write(const std::string& name, const std::vector<std::string>& values) {
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const std::string& value : values) texts.push_back(value.c_str());
  const hdf5::Lock lock;
  const hdf5::Handle type = utf8_string_type();
  const hdf5::Handle dataset = hdf5::create_dataset(state_->file, state_->name, name, type, {values.size()});
  if (texts.empty()) return;
  hdf5::check_written(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts.data()), state_->name);
  hdf5::check_written(H5Dflush(dataset), state_->name);
}

void Hdf5Writer::write(const std::string& group, const Source& source, const Storage& storage,
                       const Runtime& runtime, const std::function<void(Index)>& on_rows) {
  const SourceInfo& info = source.info();
  const std::string points = group + "/points";
  const std::string weights = group + "/weights";
  create(points, {info.rows.value(), info.dimension}, storage);
  if (info.weighted) create(weights, {*info.rows});
  stream_rows(source, {}, runtime, [&](const Batch& batch) {
    append(points, batch.points, batch.size);
    if (info.weighted) append(weights, batch.weights, batch.size);
    if (on_rows) on_rows(batch.size);
  });
}

void Hdf5Writer::set_attribute(const std::string& name, const Attribute& value) {
  const hdf5::Lock lock;
  if (const auto* flag = std::get_if<bool>(&value)) {
    state_->put_attribute(name, boolean_type(), flag);
  } else if (const auto* integer = std::get_if<Index>(&value)) {
    state_->put_attribute(name, H5T_NATIVE_INT64, integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    state_->put_attribute(name, H5T_NATIVE_DOUBLE, real);
  } else {
    const char* text = std::get<std::string>(value).c_str();
    state_->put_attribute(name, utf8_string_type(), static_cast<const void*>(&text));
  }
}

void Hdf5Writer::commit() {
  for (const auto& [name, dataset] : state_->datasets) {
    if (!dataset.full()) throw std::logic_error(state_->name + ": the dataset " + name + " is not full");
  }
  {
    const hdf5::Lock lock;
    hdf5::check_written(H5Fflush(state_->file, H5F_SCOPE_LOCAL), state_->name);
    state_->datasets.clear();
    hdf5::check_written(H5Fclose(state_->file.release()), state_->name);
  }
  state_->output.commit();
}

}  // namespace stot
