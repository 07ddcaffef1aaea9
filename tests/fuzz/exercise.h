#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "formats/format.h"
#include "stot/core/error.h"

namespace stot::reading {

/// Runs `step`, for which a refusal is as good an answer as any.
inline void attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
}

inline void read_both_ends(const Table& table) {
  if (table.rows() == 0 || table.width() > 1 << 16) return;
  table.read_vector(0, std::min(table.rows(), table.rows_per_piece()));
  table.read_vector(table.rows() - 1, 1);
  table.describe_row(table.rows() - 1);
}

/// The path of a file with these bytes, until the next call.
inline std::string file_of(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// Asks all that a user can ask of a file with these bytes. A listing must agree with what is then read.
inline void exercise(const Format& format, std::string_view bytes) {
  attempt([&] {
    const auto file = std::make_shared<const InputFile>(file_of(bytes));
    const auto container = format.open(file, std::make_shared<Session>(Runtime{.memory = 1 << 30}));
    if (container == nullptr) return;
    attempt([&] { read_both_ends(*container->samples({.orientation = {.reversed = true}}).table); });
    attempt([&] { read_both_ends(*container->samples({.orientation = {.sample_axes = 2}}).table); });
    for (const char* name : {"", "0", "x"})
      attempt([&] { read_both_ends(*container->column("", name).values); });
    const Item item = container->list("").at(0);
    const TablePtr table = container->samples({.columns = item.suggested_columns}).table;
    read_both_ends(*table);
    if (item.problem.empty() && (table->rows() != item.rows || table->width() != item.width)) std::abort();
  });
}

}  // namespace stot::reading
