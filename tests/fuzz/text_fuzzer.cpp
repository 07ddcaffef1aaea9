#include "exercise.h"

namespace stot::reading {
Format delimited_format();
Format word_vectors_format();
}  // namespace stot::reading

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  stot::with_threads(1, [&] {
    exercise(stot::reading::word_vectors_format(), {data, size});
    exercise(stot::reading::delimited_format(), {data, size});
  });
  return 0;
}
