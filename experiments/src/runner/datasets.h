#pragma once

#include <map>
#include <string>

#include "runner/folder.h"
#include "stot/core/measure.h"

namespace stot {

/// Makes the data that jobs ask for, and keeps the latest of each option for the jobs that follow.
class Datasets {
 public:
  explicit Datasets(const ExperimentFolder& folder) : folder_(folder) {}

  /// The job's settings with its generated and prepared data in place, and epsilon in the cost's units.
  Settings supply(const Job& job, const Context& context);

 private:
  Value make(const DataSpec& data, const Settings& settings, const Context& context) const;

  const ExperimentFolder& folder_;
  std::map<std::string, std::pair<std::string, Value>> latest_;
};

/// The name, size and times of every file that the job reads.
std::string stamp_inputs(const Job& job);

/// `count` rows that stand for a source: evenly spaced in its cumulated weight, or an endless one's first.
Matrix typical_rows(const SourcePtr& source, Index count, const Runtime& runtime);

/// Converts rows of sRGB in [0, 1] to CIE-Lab under D65. Values outside are clipped.
void convert_to_lab(Matrix& colours);

/// The centres and masses of the occupied bins of a grid with a corner at the origin, in sorted order.
/// One width serves all coordinates.
Measure histogram(const Measure& cloud, const std::vector<double>& widths);

}  // namespace stot
