#include <atomic>

#include "input_files.h"
#include "storage/chunked_store.h"
#include "stot/core/random.h"
#include "tables/array_table.h"

namespace stot {
namespace {

using Arrays = InputFiles;

/// What NumPy's `counting.reshape(shape)`, `.T` if `reversed`, and `.reshape(-1)` give.
std::vector<double> flattened_counting(const Extents& shape, bool reversed) {
  Index size = 1;
  for (const hsize_t extent : shape) size *= static_cast<Index>(extent);
  std::vector<double> values;
  for (Index position = 0; position < size; ++position) {
    Index stored = 0;
    Index rest = position;
    for (const hsize_t extent : shape) {
      stored = stored * static_cast<Index>(extent) + rest % static_cast<Index>(extent);
      rest /= static_cast<Index>(extent);
    }
    values.push_back(static_cast<double>(reversed ? stored : position));
  }
  return values;
}

TEST_F(Arrays, AnyRangeOfAnyLayoutIsReadRight) {
  Random random(7);
  const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F64BE, H5T_STD_I32BE,
                         H5T_STD_U64LE,  H5T_STD_U16BE,  H5T_NATIVE_LDOUBLE};
  for (int trial = 0; trial < 100; ++trial) {
    StoredAs as{.type = types[random.below(std::ssize(types))]};
    for (Index axes = 1 + random.below(4); axes > 0; --axes) as.shape.push_back(1 + random.below(7));
    if (trial % 4 != 0) {
      for (const hsize_t extent : as.shape) as.chunk.push_back(1 + random.below(static_cast<Index>(extent)));
      as.compressed = random.below(2) == 0;
      as.checksummed = random.below(2) == 0;
    }
    const Selectors selectors{.transpose = random.below(2) == 0,
                              .sample_axes = 1 + static_cast<int>(random.below(std::ssize(as.shape)))};
    const std::vector<double> expected = flattened_counting(as.shape, selectors.transpose);
    const std::string path = std::to_string(trial) + ".h5";
    write_dataset(path, "points", counting(std::ssize(expected), 1), as);

    const SourcePtr source = open_source(path, selectors);
    const Index rows = *source->info().rows;
    ASSERT_EQ(rows * source->info().dimension, std::ssize(expected));
    const Eigen::Map<const Matrix> all(expected.data(), rows, source->info().dimension);
    for (int read = 0; read < 4; ++read) {
      const Index first = random.below(rows);
      const Index count = 1 + random.below(rows - first);
      ASSERT_TRUE(same_matrix(read_rows(*source, {first, count}), all.middleRows(first, count))) << trial;
    }
  }
}

TEST_F(Arrays, ThreadsReadLargeChunksInAnyOrderAndLittleMemory) {
  const Matrix values = counting(30000, 6);
  int number = 0;
  for (const Extents& chunk : {Extents{7000, 1}, Extents{1500, 6}, Extents{30000, 4}}) {
    for (const bool compressed : {false, true}) {
      const std::string path = std::to_string(number++) + ".h5";
      write_dataset(path, "points", values, {.chunk = chunk, .compressed = compressed});
      const SourcePtr source = open_source(path, {}, {.memory = 1500 << 10});
      std::atomic<int> wrong = 0;
      with_threads(7, [&] {
        parallel_for(60, [&](Index task) {
          const RowRange rows{task * 37 % 60 * 500, 500};
          wrong += same_matrix(read_rows(*source, rows), values.middleRows(rows.first, rows.count)) ? 0 : 1;
        });
      });
      EXPECT_EQ(wrong, 0) << path;
    }
  }
}

TEST_F(Arrays, EveryFloat16IsExact) {
  std::string bytes = "\x93NUMPY\x01";
  const std::string header = "{'descr': '<f2', 'fortran_order': False, 'shape': (65536,), }\n";
  bytes += {'\0', static_cast<char>(header.size()), '\0'};
  bytes += header;
  for (int bits = 0; bits < 65536; ++bits) bytes += {static_cast<char>(bits), static_cast<char>(bits >> 8)};
  const Matrix values = read_all(write_bytes("half.npy", bytes));
  for (int bits = 0; bits < 65536; ++bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 != 0 ? -1 : 1;
    if (exponent == 31 && fraction != 0) {
      ASSERT_TRUE(std::isnan(values(bits)));
    } else {
      const double finite = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
      ASSERT_EQ(values(bits), sign * (exponent == 31 ? HUGE_VAL : finite)) << bits;
    }
  }
}

TEST_F(Arrays, RowsPastTwoToTheThirtyOneAreReached) {
  constexpr hsize_t kRows = 5'000'000'000;
  const hsize_t shape[] = {kRows, 2}, chunk[] = {1000, 2}, last[] = {kRows - 1, 0}, one[] = {1, 2};
  {
    const hdf5::Handle file(H5Fcreate("long.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(creation, 2, chunk);
    const hdf5::Handle space(H5Screate_simple(2, shape, nullptr));
    const hdf5::Handle dataset(
        H5Dcreate2(file, "points", H5T_IEEE_F32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, last, nullptr, one, nullptr);
    const double row[] = {3, 4};
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, hdf5::Handle(H5Screate_simple(2, one, nullptr)), space, H5P_DEFAULT,
             row);
  }
  EXPECT_EQ(open_source("long.h5")->info().rows, kRows);
  EXPECT_TRUE(same_matrix(read_all("long.h5", {.rows = "2999999999::2000000000"}), Matrix{{0, 0}, {3, 4}}));
}

/// Chunks of zeros that count how often they are asked for.
class CountedChunks final : public reading::Chunks {
 public:
  CountedChunks(Index bytes, std::atomic<Index>& count) : bytes_(bytes), count_(count) {}

  void decode(std::span<const reading::Shape> origins, std::span<reading::Buffer> out) const override {
    for (reading::Buffer& chunk : out.first(origins.size())) std::memset(chunk.resize(bytes_), 0, bytes_);
    count_ += std::ssize(origins);
  }
  const reading::Bytes* plain_file() const override { return nullptr; }
  std::optional<Index> plain_offset(const reading::Shape& /*origin*/) const override { return std::nullopt; }

 private:
  Index bytes_;
  std::atomic<Index>& count_;
};

/// How often 64 column-wise chunks are decoded while each of 128 ranges is read once, by `order`.
Index count_decodings(Index memory, int threads, Index (*order)(Index)) {
  std::atomic<Index> count = 0;
  const auto session = std::make_shared<reading::Session>(Runtime{.memory = memory});
  const reading::ChunkLayout layout{"counted", {65536, 4}, {4096, 1}, 8};
  const reading::TablePtr table = reading::array_table(
      reading::chunked_store(std::make_unique<CountedChunks>(4096 * 8, count), layout, session), layout.shape,
      {{reading::native_double()}}, {}, layout.name);
  with_threads(threads,
               [&] { parallel_for(128, [&](Index task) { table->read_vector(order(task) * 512, 512); }); });
  return count;
}

TEST(ChunkCache, APassInOrderDecodesEachChunkOnce) {
  EXPECT_EQ(count_decodings(2 << 20, 1, [](Index task) { return task; }), 64);
}

TEST(ChunkCache, ThreadsNeverDecodeAChunkTwice) {
  EXPECT_EQ(count_decodings(1 << 30, 7, [](Index task) { return task * 37 % 128; }), 64);
}

TEST(ChunkCache, ChunksThatDoNotFitAreNotDecodedOverAndOver) {
  EXPECT_EQ(count_decodings(300 << 10, 1, [](Index task) { return task; }), 64);
  EXPECT_EQ(count_decodings(2 << 20, 1, [](Index task) { return task % 16 * 8 + task / 16; }), 4 * 64);
}

TEST_F(Arrays, AChunkLargerThanTheMemoryLimitIsRefusedAtOnce) {
  write_dataset("x.h5", "points", counting(100000, 1), {.chunk = {100000, 1}, .compressed = true});
  EXPECT_THAT(
      [] { open_source("x.h5", {}, {.memory = 1 << 20}); },
      testing::ThrowsMessage<InputError>(AllOf(HasSubstr("x.h5:points"), HasSubstr("need --memory"))));
}

TEST_F(Arrays, DamageIsNamed) {
  const auto flip_a_byte = [](const std::string& path) {
    std::string bytes = read_bytes(path);
    bytes[bytes.size() - 50] ^= 4;
    return write_bytes(path, bytes);
  };
  write_dataset("gzip.h5", "points", counting(2000, 4), {.chunk = {1000, 4}, .compressed = true});
  write_dataset("sum.h5", "points", counting(2000, 4), {.chunk = {1000, 4}, .checksummed = true});
  write_dataset("cut.h5", "points", counting(2000, 4));
  std::filesystem::resize_file("cut.h5", 20000);
  EXPECT_THAT(read_refusal(flip_a_byte("gzip.h5")),
              AllOf(HasSubstr("row 1000"), HasSubstr("cannot be decompressed")));
  EXPECT_THAT(read_refusal(flip_a_byte("sum.h5")), AllOf(HasSubstr("sum.h5:points"), HasSubstr("checksum")));
  EXPECT_THAT(read_refusal("cut.h5"), AllOf(HasSubstr("cut.h5"), HasSubstr("truncated")));
  EXPECT_TRUE(same_matrix(read_all("gzip.h5", {.rows = ":1000"}), counting(1000, 4)));
}

TEST_F(Arrays, AFileCutShortWhileItIsOpenIsReported) {
  write_dataset("x.h5", "points", counting(2000, 4));
  const SourcePtr source = open_source("x.h5");
  std::filesystem::resize_file("x.h5", 20000);
  EXPECT_THAT(
      [&] {
        read_rows(*source, {1900, 100});
      },
      testing::ThrowsMessage<InputError>(HasSubstr("truncated")));
}

TEST_F(Arrays, BadNpyHeadersAreRefused) {
  const auto refusal = [](const std::string& header) {
    return read_refusal(write_bytes("x.npy", std::string("\x93NUMPY\x01") + '\0' +
                                                 static_cast<char>(header.size()) + '\0' + header +
                                                 std::string(24, '\0')));
  };
  EXPECT_EQ(refusal("{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L)}"), "was read");
  EXPECT_THAT(refusal("{'descr': '<f4', 'fortran_order': False, 'shape': (7,)}"), HasSubstr("truncated"));
  EXPECT_THAT(refusal("{'descr': '<f4', 'shape': (4294967296, 4294967296)}"), HasSubstr("truncated"));
  EXPECT_THAT(refusal("{'descr': '<f4', 'shape': (-1,)}"), HasSubstr("corrupt"));
  EXPECT_THAT(refusal("{'descr': '<f4', 'shape': ()}"), HasSubstr("single value"));
  EXPECT_THAT(refusal("{'descr': '|O', 'shape': (1,)}"), HasSubstr("pickled"));
  EXPECT_THAT(refusal("{'descr': '<c8', 'shape': (1,)}"), HasSubstr("not real numbers"));
  EXPECT_THAT(refusal("{'descr': '<f4"), HasSubstr("corrupt"));
}

}  // namespace
}  // namespace stot
