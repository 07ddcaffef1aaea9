#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stot/io/open.h"

namespace stot {

/// One thing that a file holds.
struct Listing {
  std::string name;  ///< The dataset's path. Empty in a file that holds one table.
  std::vector<Index> shape;
  std::string type;                  ///< Such as "float32", "compound" or "csr_matrix".
  std::string storage;               ///< Such as "chunks of 1000 x 16, shuffle, gzip".
  std::vector<std::string> columns;  ///< The names that --columns takes.

  /// What to pass to read it as samples, one word each and not quoted, such as
  /// {"cells.h5ad:obsm", "--columns", "X_pca"}. Empty if it cannot be, and then `problem` says why.
  std::vector<std::string> arguments;
  std::string problem;
  Index rows = 0;  ///< As read with `arguments`.
  Index dimension = 0;
};

/// The selected samples, from one reading of them all.
struct Description {
  std::string name;
  Index rows = 0;
  Index dimension = 0;
  bool weighted = false;
  Vector mean;  ///< Weighted, if the samples are.
  Vector lowest;
  Vector highest;
};

struct Inspection {
  std::string format;  ///< Such as "HDF5 (AnnData)" or "text table".
  std::vector<Listing> entries;
  /// Present if the spec names a dataset, or if the file alone stands for one.
  std::optional<Description> description;
  /// Why a bare file has no description. For a named dataset, such a cause is thrown.
  std::string problem;
};

/// Lists a file, or only the dataset that `spec` names, and describes the selected samples.
Inspection inspect(const std::string& spec, const Selectors& selectors = {}, const Runtime& runtime = {});

}  // namespace stot
