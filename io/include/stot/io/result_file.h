#pragma once

#include <array>
#include <filesystem>
#include <utility>

#include "stot/core/problem.h"
#include "stot/core/result.h"
#include "stot/core/runtime.h"

namespace stot {

/// A source with more coordinates than this, and than the target has, is left out of a result file,
/// unless the result has an exact plan.
constexpr Index kMostSavedSourceValues = Index{1} << 23;

/// The datasets of the group `trace`.
constexpr std::array<std::pair<const char*, double TracePoint::*>, 6> kTraceColumns = {{
    {"passes", &TracePoint::passes},
    {"samples", &TracePoint::samples},
    {"seconds", &TracePoint::seconds},
    {"epsilon", &TracePoint::epsilon},
    {"value", &TracePoint::value},
    {"marginal_error", &TracePoint::marginal_error},
}};

/// True if a result file holds the problem's source.
bool keeps_source(const Problem& problem, const Result& result);

struct SavedResult {
  /// Its sources read from the file. The source is null if it was endless or too large to keep. A cost
  /// matrix is not kept: the source is null and the target has dimension 0. A custom cost keeps its name,
  /// and throws an InputError when called.
  Problem problem;
  Result result;
  std::vector<std::string> columns;  ///< The names of the coordinates, if they had any.
};

/// Streams the points, and does not heed Runtime::cancel: an interrupted solve is written too.
void write_result(const std::filesystem::path& path, const Problem& problem, const Result& result,
                  const Runtime& runtime = {}, const std::vector<std::string>& columns = {});

SavedResult read_result(const std::filesystem::path& path);

}  // namespace stot
