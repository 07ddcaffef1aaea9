#pragma once

#include "runner/folder.h"

namespace stot {

/// Carries out the runs that the folder does not hold yet.
class Runner {
 public:
  /// Notes the state of the input files.
  Runner(const Study& study, const ExperimentFolder& folder);

  /// True if the folder holds this run, made from the present config and data.
  bool is_kept(std::size_t run) const;
  /// A run that fails is recorded as failed, and the others go on. Returns the number of runs carried out.
  /// If the input of every run is at fault, that is an InputError.
  Index run_all(const Context& context) const;

 private:
  const Study& study_;
  const ExperimentFolder& folder_;
  Words stamps_;  ///< Per run: all but its job that its outcome depends on.
};

}  // namespace stot
