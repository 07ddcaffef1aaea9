#pragma once

#include <vector>

#include "runner/folder.h"

namespace stot {

/// What an experiment's folder holds, as tidy tables.
struct Findings {
  const Study& study;
  const ExperimentFolder& folder;
  Table references;
  Table results;  ///< One row per run.
  Table traces;   ///< One row per step.
  /// One row per run and tolerance: the work until the error first fell to it, infinite if it never did.
  Table milestones;
  Index missing = 0;  ///< Runs that have not been carried out.
};

Findings gather_findings(const Study& study, const ExperimentFolder& folder);

/// Writes results.csv, traces.csv and tolerances.csv.
void write_findings(const Findings& findings);

/// The measures of work that milestones have.
inline const Words kWorkColumns = {"passes", "samples", "seconds"};

bool any_unconverged(const Rows& results);

}  // namespace stot
