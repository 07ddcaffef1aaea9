#pragma once

#include <optional>

#include "stot/core/measure.h"
#include "stot/solvers/solve.h"

namespace stot {

struct AdaptOptions {
  /// The middle of class_regularisation's range.
  static constexpr double kUsualClassRegularisation = 0.5;

  Cost cost;
  std::optional<double> epsilon;  ///< Default: a tenth of the mean cost. 0 is exact transport.
  Penalties unbalanced;
  /// Makes each target row draw from few classes: the weight, in units of epsilon, of the entropy of the
  /// classes that it draws from. At least 0, and below 1, where the problem would cease to be convex.
  double class_regularisation = 0;
  Options solver;
};

/// A labelled source moved onto an unlabelled target. It is plain data, so it can be stored and restored.
struct Adaptation {
  Problem problem;
  Result result;
  IndexVector source_labels;  ///< Classes, numbered from 0. Empty if the source has none.
  /// With class regularisation, the potential that each class follows: classes x target rows.
  Matrix class_potentials;
  Matrix mapped_source;
};

/// Solves, and moves the source by the barycentric map. Only class regularisation needs the labels.
/// See `result.stop_reason` for convergence.
Adaptation adapt(const SourcePtr& source, const IndexVector& source_labels, const SourcePtr& target,
                 const AdaptOptions& options = {});

/// Moves rows of the source's domain, seen or new, into the target's. Under class regularisation a row
/// takes the class of its nearest source row.
Matrix map_rows(const Adaptation& adaptation, const Source& rows, const Runtime& runtime = {});

/// The label of each row's nearest example.
IndexVector nearest_labels(const SourcePtr& examples, const IndexVector& labels, const Source& rows,
                           const Cost& cost = {}, const Runtime& runtime = {});

/// Classifies rows of the target's domain by their nearest mapped source row.
IndexVector classify(const Adaptation& adaptation, const Source& rows, const Runtime& runtime = {});

}  // namespace stot
