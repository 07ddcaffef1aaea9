#include "runner/folder.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <ctime>
#include <fstream>
#include <sstream>

#include "stot/core/memory.h"
#include "stot/core/random.h"
#include "stot/io/hdf5_writer.h"
#include "stot/io/open.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

// A record's own columns, which are no part of the result.
constexpr std::string_view kJobColumn = "_job";
constexpr std::string_view kDataColumn = "_data";
constexpr std::string_view kArraysColumn = "_arrays";

std::string processor_name() {
  std::ifstream stream("/proc/cpuinfo");
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

Row describe_machine() {
  utsname system{};
  uname(&system);
  Row row;
  row.set("version", std::string(version())).set("processor", processor_name());
  row.set("threads", static_cast<double>(thread_count())).set("memory", format_bytes(default_memory_limit()));
  row.set("system", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  row.set("compiler", std::string(__VERSION__));
  return row.set("started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))));
}

std::string job_digest(const Run& run, const Job& job) {
  std::string text = job.describe();
  for (const auto& [column, cell] : run.coordinates.cells())
    text += fmt::format("\n{}={}", column, cell_text(cell));
  return text_digest(text);
}

/// Where a figure has a coordinate's name, such as the absolute epsilon of a relative one, it steps aside.
Row with_coordinates(const Run& run, const Row& figures) {
  Row row = run.coordinates;
  for (const auto& [column, cell] : figures.cells()) {
    row.set(run.coordinates.has(column) ? "result_" + column : column, cell);
  }
  return row;
}

}  // namespace

std::string text_digest(const std::string& text) {
  return fmt::format("{:016x}", stream_key(0, text.c_str()));
}

std::filesystem::path ExperimentFolder::place(std::string_view subfolder, const std::string& name) const {
  create_directories(root_ / subfolder);
  return root_ / subfolder / name;
}

void ExperimentFolder::open(const Config& config, const std::filesystem::path& config_path) const {
  std::error_code error;
  create_directories(root_, error);
  if (error)
    throw InputError(fmt::format("{}: cannot be made a folder: {}", root_.string(), error.message()));
  for (const char* name : {"report.html", "results.csv", "traces.csv", "tolerances.csv", "machine.csv",
                           "runs", "traces", "figures", "outputs"}) {
    if (exists(root_ / name) && !exists(this->config())) {
      throw InputError(fmt::format("{} holds a {} that no experiment wrote; choose another --output",
                                   root_.string(), name));
    }
  }
  check_output(this->config(), {&config_path, 1});
  write_file(this->config(), config.resolved);
  write_table(machine(), {describe_machine()});
}

void ExperimentFolder::save(const Run& run, const Job& job, const std::string& data_stamp,
                            const Outcome& outcome) const {
  // The record goes first and comes back last, so that it never vouches for another job's files.
  for (const auto& path : {record_path(run), array_path(run), trace_path(run)}) {
    create_directories(path.parent_path());
    remove(path);
  }
  Table trace;
  for (const Row& point : outcome.trace) trace.push_back(with_coordinates(run, point));
  if (!run.is_reference && outcome.result.text("status") != "failed") write_table(trace_path(run), trace);

  std::string names;
  if (!outcome.arrays.empty()) {
    Hdf5Writer writer(array_path(run));
    for (const auto& [name, values] : outcome.arrays) {
      writer.write(name, values);
      names += name + ' ';
    }
    writer.commit();
  }
  Row record = with_coordinates(run, outcome.result);
  record.set(kJobColumn, job_digest(run, job))
      .set(kDataColumn, text_digest(data_stamp))
      .set(kArraysColumn, names);
  write_table(record_path(run), {record});
}

std::optional<Row> ExperimentFolder::record(const Run& run, const Job& job) const {
  if (!exists(record_path(run))) return {};
  Table table;
  try {
    table = read_table(record_path(run));
  } catch (const InputError&) {
    return {};
  }
  if (table.size() != 1 || table.front().text(kJobColumn) != job_digest(run, job)) return {};
  return table.front();
}

bool ExperimentFolder::holds(const Run& run, const Job& job, const std::string& data_stamp) const {
  const std::optional<Row> saved = record(run, job);
  return saved && saved->text(kDataColumn) == text_digest(data_stamp) && saved->text("status") != "failed" &&
         (run.is_reference || exists(trace_path(run))) &&
         (saved->text(kArraysColumn).empty() || exists(array_path(run)));
}

std::optional<Row> ExperimentFolder::result(const Run& run, const Job& job) const {
  const std::optional<Row> saved = record(run, job);
  if (!saved) return {};
  Row row;
  for (const auto& [column, cell] : saved->cells()) {
    if (!column.starts_with('_')) row.set(column, cell);
  }
  return row;
}

Table ExperimentFolder::trace(const Run& run) const {
  return exists(trace_path(run)) ? read_table(trace_path(run)) : Table();
}

Arrays ExperimentFolder::arrays(const Run& run) const {
  Arrays found;
  std::istringstream names(read_table(record_path(run)).at(0).text(kArraysColumn));
  for (std::string name; names >> name;) {
    const SourcePtr source = open_source(array_path(run).string() + ":" + name);
    Matrix& values = found[name] = Matrix(*source->info().rows, source->info().dimension);
    source->read({0, values.rows()}, values.data());
  }
  return found;
}

}  // namespace stot
