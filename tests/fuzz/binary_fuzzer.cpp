#include "exercise.h"
#include "hdf5/filters.h"
#include "stot/io/checkpoint_file.h"
#include "tables/selection.h"
#include "text/pickle.h"

// The first byte picks the parser: a pandas pickle, a chunk behind a filter pipeline, a checkpoint, a
// selector, an IDX file or an npy file.

namespace stot::reading {

Format idx_format();
Format npy_format();

namespace {

/// The header's length is filled in, so that mutations reach the dictionary.
void fuzz_npy(std::string_view bytes) {
  const size_t length = std::min(bytes.find('\n'), bytes.size()) % 256;
  exercise(npy_format(),
           std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(length) + '\0' + std::string(bytes));
  exercise(npy_format(), "\x93NUMPY" + std::string(bytes));
}

void fuzz_chunk(std::string_view bytes) {
  constexpr int kFilters[] = {kShuffle, kFletcher32, kLz4, kLzf, kDeflate, kZstd, kBlosc};
  if (bytes.size() < 4) return;
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(bytes[i]); };
  const Filter filters[] = {{kFilters[byte(0) % 7], {byte(2)}}, {kFilters[byte(1) % 7], {byte(2)}}};
  Buffer chunk;
  std::memcpy(chunk.resize(std::ssize(bytes) - 4), bytes.data() + 4, bytes.size() - 4);
  if (undo_filters(filters, byte(0) >> 6U, byte(3), chunk) == nullptr && chunk.size() != byte(3))
    std::abort();
}

void fuzz_checkpoint(std::string_view bytes) {
  const std::string header = "stot checkpoint\n\x01" + std::string(7, '\0');
  attempt([&] { CheckpointFile(file_of(header + std::string(bytes))).load(); });
}

void fuzz_selector(std::string_view text) {
  constexpr Index kSize = 100;
  for (const std::optional<Stride>& taken : {parse_slice(text, kSize), parse_numbered_columns(text, kSize)}) {
    if (taken && taken->count > 0 && (taken->first < 0 || taken->at(taken->count - 1) >= kSize)) std::abort();
  }
  attempt([&] { Condition::parse(std::string(text)); });
}

}  // namespace
}  // namespace stot::reading

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0) return 0;
  const std::string_view rest(data + 1, size - 1);
  if (data[0] == 'p') {
    stot::reading::pickled_names(rest);
  } else if (data[0] == 'c') {
    stot::reading::fuzz_chunk(rest);
  } else if (data[0] == 'k') {
    stot::reading::fuzz_checkpoint(rest);
  } else if (data[0] == 's') {
    stot::reading::fuzz_selector(rest);
  } else if (data[0] == 'i') {
    exercise(stot::reading::idx_format(), std::string(2, '\0') + std::string(rest));
  } else {
    stot::reading::fuzz_npy(rest);
  }
  return 0;
}
