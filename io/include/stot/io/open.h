#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stot/core/runtime.h"
#include "stot/core/source.h"

namespace stot {

// A `spec` is "FILE" or "FILE:DATASET". FILE may be a glob, whose matches are shards of one table.
// Whatever is wrong with a file or a selector is an InputError.

/// Which part of a file holds the samples. The fields mirror the command line's selectors.
struct Selectors {
  /// Table columns, compound fields or the datasets of a group. An array's columns go by number, from 0.
  std::vector<std::string> columns;
  bool transpose = false;  ///< Samples lie along the last axes.
  int sample_axes = 1;     ///< How many axes count samples. The others are flattened into coordinates.
  std::string rows;        ///< "I:J" or "I:J:STEP" as in Python. Applied before `where`.
  std::vector<std::string> where;  ///< Conditions "COLUMN=VALUE" or "COLUMN!=VALUE", which must all hold.
  std::string weights;             ///< A spec, or the name of a column or dataset of the samples' file.
  std::string labels;              ///< Likewise.
  bool grid = false;               ///< The array holds masses, and the points are their indices.
  /// Without `columns`, a table that has just these columns is read in this order.
  std::vector<std::string> column_order;
};

/// One class per row.
struct Labels {
  IndexVector codes;               ///< Positions in `names`.
  std::vector<std::string> names;  ///< Distinct and sorted; numbers by value, in their shortest form.
};

/// The selected samples, with their weights, streamed from the file. `runtime.memory` bounds the caches.
SourcePtr open_source(const std::string& spec, const Selectors& selectors = {}, const Runtime& runtime = {});

/// The names of the coordinates of open_source(spec, selectors). Empty if they have none, or if the samples
/// cannot be read.
std::vector<std::string> coordinate_names(const std::string& spec, const Selectors& selectors = {});

/// One label for each row of open_source(spec, selectors): those that `selectors.labels` names, or else
/// the file's own (a `labels` dataset beside the samples, or the words of word vectors).
Labels read_labels(const std::string& spec, const Selectors& selectors, const Runtime& runtime = {});

/// All numbers of a dataset or table that has a single row or column, such as weights.
Vector read_vector(const std::string& spec, const Runtime& runtime = {});

/// Every file that reading `spec` with `selectors` opens: shards, weights, labels and the files behind
/// links and virtual datasets. No output may replace one of them.
std::vector<std::filesystem::path> input_files(const std::string& spec, const Selectors& selectors = {});

}  // namespace stot
