#pragma once

#include "formats/format.h"
#include "hdf5/node.h"

namespace stot::reading {

/// A dataset, sparse matrix, record or group of columns as rows of numbers.
Samples node_samples(const Node& node, const Request& request, const SessionPtr& session);

/// A node's numbers, texts or categories.
Column node_column(const Node& node, const SessionPtr& session);

/// Why a node is no column of numbers. Empty if it is one.
std::string objection_to_column(const Node& node);

/// A column's name within its frame.
std::string column_name(const Node& frame, const Node& column);

// For datasets that describe others.
std::vector<double> read_small_numbers(const Node& node);
std::vector<std::string> read_small_texts(const Node& node);

}  // namespace stot::reading
