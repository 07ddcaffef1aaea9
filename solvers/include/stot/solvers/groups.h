#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stot/solvers/distance.h"

namespace stot {

/// A small weighted cloud, made of some rows of a table of points.
struct Group {
  std::string name;
  std::vector<Index> rows;  ///< Ascending.
  Vector weights;           ///< One per row, positive, at any scale.
};

/// Many small clouds: the cells of each patient, the words of each document, the bins of each histogram.
struct Groups {
  std::shared_ptr<const Matrix> points;
  std::vector<Group> members;

  Index size() const { return std::ssize(members); }
};

/// One group per distinct label, in the order of first appearance. `labels` has one entry per row.
Groups groups_by_label(const SourcePtr& points, const std::vector<std::string>& labels,
                       const Runtime& runtime = {});

/// One group per row of `masses`, which has one column for each row of `bins`.
Groups groups_from_histograms(const SourcePtr& masses, std::shared_ptr<const Matrix> bins,
                              const Runtime& runtime = {});

struct Document {
  std::string name;
  std::string text;
};

/// One group per document, weighted by word counts, for each list of documents. `words` names the rows of
/// `vectors`, of which only those that occur are kept.
///
/// Words are separated by white space. One that has no vector is tried without the punctuation around it,
/// then in lower case, and then left out, as `stop_words` are. A document with no word left is an InputError.
std::vector<Groups> groups_from_documents(const std::vector<std::vector<Document>>& lists,
                                          const SourcePtr& vectors, const std::vector<std::string>& words,
                                          const std::vector<std::string>& stop_words = {},
                                          const Runtime& runtime = {});

struct GroupDistances {
  Matrix distances;                                ///< One row per group of the first argument.
  IndexMatrix index;                               ///< From nearest_groups() only.
  Index solved = 0;                                ///< The problems that symmetry and bounds did not spare.
  StopReason stop_reason = StopReason::converged;  ///< Of a problem that did not converge, if any.
  // As used for all pairs, where they apply.
  std::optional<double> epsilon;
  std::optional<double> bandwidth;
};

// Each entry is what distance() gives for that pair, and the work is parallel across pairs. A null `second`
// compares the groups with one another.

/// All pairs.
GroupDistances distance_matrix(const Groups& first, const Groups* second,
                               const DistanceOptions& options = {});
/// The i-th with the i-th, as one column.
GroupDistances paired_distances(const Groups& first, const Groups& second,
                                const DistanceOptions& options = {});
/// Each group's `count` nearest, nearest first, and the earlier of equals first. A group is not its own
/// neighbour. For exact transport, lower bounds rule out most pairs unsolved.
GroupDistances nearest_groups(const Groups& first, const Groups* second, Index count,
                              const DistanceOptions& options = {});

}  // namespace stot
