// Streams 2,000,000 x 16 float32 values from HDF5 files of several layouts, beside one H5Dread of the same
// file.
// With FILE[:DATASET] arguments, streams those instead.

#include <benchmark/benchmark.h>
#include <hdf5.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "stot/core/pipeline.h"
#include "stot/core/random.h"
#include "stot/io/open.h"

namespace {

constexpr std::array<hsize_t, 2> kShape = {2'000'000, 16};
constexpr stot::Index kValues = kShape[0] * kShape[1];

struct Layout {
  const char* name;
  std::array<hsize_t, 2> chunk;
  bool compressed;
};

// The column-wise chunks are those that h5py picks for 1e8 x 16.
constexpr Layout kLayouts[] = {{"contiguous", {}, false},
                               {"row_chunks", {16384, 16}, false},
                               {"column_chunks", {195313, 1}, false},
                               {"gzip_shuffle_row_chunks", {16384, 16}, true},
                               {"gzip_shuffle_small_chunks", {1024, 16}, true},
                               {"gzip_shuffle_column_chunks", {195313, 1}, true}};

/// Written on first use, and removed when the program ends.
class SampleFile {
 public:
  explicit SampleFile(const Layout& layout) : layout_(layout) {}
  SampleFile(const SampleFile&) = delete;
  SampleFile& operator=(const SampleFile&) = delete;
  ~SampleFile() { unlink(path_.c_str()); }

  const std::string& path() {
    if (path_.empty()) write();
    return path_;
  }

 private:
  void write() {
    path_ = std::filesystem::temp_directory_path() / (std::to_string(getpid()) + layout_.name + ".h5");
    std::vector<double> values(kValues);
    stot::Random(0).fill_normal(values);
    const hid_t file = H5Fcreate(path_.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(2, kShape.data(), nullptr);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (layout_.chunk[0] > 0) H5Pset_chunk(creation, 2, layout_.chunk.data());
    if (layout_.compressed) {
      H5Pset_shuffle(creation);
      H5Pset_deflate(creation, 4);
    }
    const hid_t dataset =
        H5Dcreate2(file, "points", H5T_IEEE_F32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    for (const hid_t id : {dataset, creation, space, file}) H5Idec_ref(id);
  }

  Layout layout_;
  std::string path_;
};

/// From opening the file to the float64 batches that a solver gets.
void stream_with_stot(benchmark::State& state, const std::string& spec) {
  const stot::Runtime runtime{.memory = 256 << 20};
  stot::Index values = 0;
  for ([[maybe_unused]] const auto pass : state) {
    stot::stream_rows(*stot::open_source(spec, {}, runtime), {}, runtime,
                      [&](const stot::Batch& batch) { values += batch.size * batch.dimension; });
  }
  state.SetItemsProcessed(values);
}

/// Its best case: no conversion, and an array whose pages are already there.
void read_with_h5dread(benchmark::State& state, const std::string& path) {
  std::vector<float> values(kValues);
  for ([[maybe_unused]] const auto pass : state) {
    const hid_t opened = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(opened, "points", H5P_DEFAULT);
    if (H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
      state.SkipWithError("H5Dread failed");
    }
    for (const hid_t id : {dataset, opened}) H5Idec_ref(id);
  }
  state.SetItemsProcessed(state.iterations() * kValues);
}

void add_benchmark(const std::string& name, const std::function<void(benchmark::State&)>& run) {
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const std::string spec : std::span(argv + 1, argv + argc)) {
    add_benchmark(spec, [spec](benchmark::State& state) { stream_with_stot(state, spec); });
  }
  for (const Layout& layout : std::span(kLayouts, argc > 1 ? 0 : std::size(kLayouts))) {
    const auto file = std::make_shared<SampleFile>(layout);
    const std::string name = layout.name;
    add_benchmark(name + "/H5Dread",
                  [file](benchmark::State& state) { read_with_h5dread(state, file->path()); });
    add_benchmark(name + "/stot", [file](benchmark::State& state) { stream_with_stot(state, file->path()); });
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
