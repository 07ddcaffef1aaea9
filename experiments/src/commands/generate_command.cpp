#include <fmt/format.h>

#include "commands/commands.h"
#include "stot/core/error.h"
#include "stot/core/memory.h"
#include "stot/core/pipeline.h"
#include "stot/experiments/generators.h"
#include "stot/experiments/solve_options.h"

namespace stot {
namespace {

constexpr const char* kGenerateDescription =
    R"(Writes synthetic samples to the dataset `points` of an HDF5 file. They are streamed, so the file may
be far larger than memory. One seed gives the same samples in any layout and on any number of threads.

Examples:
  stot generate --rows 1e6 --dimension 16 --output source.h5
  stot generate --kind mixture --rows 1000 --dimension 16 --seed 1 --output target.h5
  stot generate --kind uniform --rows 1e8 --dimension 3 --gzip 1 --output big.h5)";

OptionTable storage_options() {
  return grouped(
      "File",
      {{.name = "output", .type = OptionType::output, .help = "The HDF5 file to write"},
       {.name = "dtype", .help = "The stored type", .fallback = "float32", .choices = {"float32", "float64"}},
       {.name = "gzip",
        .type = OptionType::integer,
        .help = "Shuffle and compress at this level, 1 to 9",
        .minimum = 0,
        .placeholder = "LEVEL",
        .maximum = 9},
       {.name = "chunk-rows",
        .type = OptionType::integer,
        .help = "Rows per chunk (default: no chunks, or chunks of 1 MB with gzip)",
        .minimum = 1},
       {.name = "chunk-columns",
        .type = OptionType::integer,
        .help = "Columns per chunk (default: all)",
        .minimum = 1}});
}

Summary run_generate(const Settings& settings, const Context& context) {
  if (!settings.has("rows")) throw InputError("rows is required: how many samples to write");
  const SourcePtr source = make_generator(settings);
  const Runtime runtime = make_runtime(settings, context);
  const Index rows = *source->info().rows;
  const Index dimension = source->info().dimension;
  if (double(rows) * double(dimension) > 0x1p59) throw InputError("rows x dimension is too large for a file");
  Summary summary;
  summary.add("rows", rows).add("dimension", dimension);

  if (context.wants_arrays && !settings.has("output")) {
    Matrix points(rows, dimension);
    Vector weights(rows);
    stream_rows(*source, {}, runtime, [&](const Batch& batch) {
      points.middleRows(batch.first_row, batch.size) = batch.point_matrix();
      weights.segment(batch.first_row, batch.size) = batch.weight_vector();
    });
    return std::move(summary.add("points", std::move(points)).add("weights", std::move(weights)));
  }
  const std::string& path = settings.text("output");
  const Storage storage{.element = settings.text("dtype") == "float32" ? Element::float32 : Element::float64,
                        .chunk_rows = settings.get<Index>("chunk-rows").value_or(0),
                        .chunk_columns = settings.get<Index>("chunk-columns").value_or(0),
                        .gzip = int(settings.get<Index>("gzip").value_or(0))};
  MemoryBudget(runtime.memory)
      .require(
          stream_bytes(default_batch_rows(dimension), dimension) + writing_bytes(rows, dimension, storage),
          "writing the samples");
  write_points(path, *source, storage, runtime, context, generator_classes(settings));
  const auto bytes = Index(std::filesystem::file_size(path));
  summary.add("output", path).add("bytes", bytes);
  summary.text = fmt::format("wrote {} x {} samples to {} ({})", rows, dimension, path, format_bytes(bytes));
  return summary;
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .brief = "Write synthetic samples of any size to HDF5",
          .description = kGenerateDescription,
          .options = generator_options() + storage_options() +
                     pick_options(runtime_options(), {"threads", "memory"}),
          .run = run_generate};
}

}  // namespace stot
