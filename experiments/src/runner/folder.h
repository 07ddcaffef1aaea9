#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "config/study.h"

namespace stot {

/// Arrays by name: a run's potential, and what its pictures need.
using Arrays = std::map<std::string, Matrix>;

/// What a run leaves behind.
struct Outcome {
  Row result;  ///< "status" is done, stopped (under a budget), unconverged or failed.
  Table trace;
  Arrays arrays;
};

/// The output folder of an experiment.
class ExperimentFolder {
 public:
  explicit ExperimentFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path config() const { return root_ / "resolved.toml"; }
  std::filesystem::path machine() const { return root_ / "machine.csv"; }
  std::filesystem::path report() const { return root_ / "report.html"; }
  /// A file in a subfolder, which is made if need be.
  std::filesystem::path place(std::string_view subfolder, const std::string& name) const;

  /// Makes the folder and records the config and the machine. Refuses to replace another's files.
  void open(const Config& config, const std::filesystem::path& config_path) const;

  /// `data_stamp` stands for the state of the run's input files.
  void save(const Run& run, const Job& job, const std::string& data_stamp, const Outcome& outcome) const;
  /// True if save() was last called with these arguments, for a run that did not fail.
  bool holds(const Run& run, const Job& job, const std::string& data_stamp) const;

  /// The saved result, with the run's coordinates. Empty if there is none for this job.
  std::optional<Row> result(const Run& run, const Job& job) const;
  Table trace(const Run& run) const;
  Arrays arrays(const Run& run) const;

 private:
  std::optional<Row> record(const Run& run, const Job& job) const;
  std::filesystem::path record_path(const Run& run) const { return root_ / "runs" / (run.name + ".csv"); }
  std::filesystem::path array_path(const Run& run) const { return root_ / "runs" / (run.name + ".h5"); }
  std::filesystem::path trace_path(const Run& run) const { return root_ / "traces" / (run.name + ".csv"); }

  std::filesystem::path root_;
};

/// Sixteen hexadecimal digits.
std::string text_digest(const std::string& text);

}  // namespace stot
