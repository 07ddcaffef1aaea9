#pragma once

#include "tables/array_table.h"

namespace stot::reading {

/// The selectors that a format applies itself. Rows, shards and weights are the same for all formats.
struct Request {
  std::string dataset;  ///< Empty for the file's own samples.
  std::vector<std::string> columns;
  Orientation orientation;
  /// Columns in use as weights, labels or conditions, which are no coordinates unless `columns` says so.
  std::vector<std::string> set_aside;
};

/// What a file holds under one name.
struct Item {
  std::string name;
  Shape shape;
  std::string type;
  std::string storage;
  std::vector<std::string> columns;
  std::vector<std::string> suggested_columns;  ///< To pass, if the item cannot be read without any.
  std::string problem;                         ///< Why it cannot be read as samples. Empty if it can.
  Index rows = 0;
  Index width = 0;
};

struct Samples {
  TablePtr table;
  std::string dataset;             ///< The one that was asked for, or chosen.
  std::vector<std::string> names;  ///< Of the columns taken, if they have names.
  std::string weights;             ///< The column that weighs them unless the user names another.
  std::string labels;              ///< Likewise.
};

/// An open file.
class Container {
 public:
  virtual ~Container() = default;

  virtual std::string format() const = 0;
  /// Everything, or what lies at and below `dataset`.
  virtual std::vector<Item> list(const std::string& dataset) const = 0;
  virtual Samples samples(const Request& request) const = 0;
  /// The column `name` that belongs to the samples `dataset`. With no `dataset`, `name` is what follows
  /// the colon in a spec, and may be empty.
  virtual Column column(const std::string& dataset, const std::string& name) const = 0;
};

/// Each NAME.cpp in this folder defines `Format NAME_format()`, and the build lists them.
struct Format {
  enum class Evidence { signature, content, last_resort };

  Evidence evidence;  ///< Formats are tried in this order.
  /// Null if the file is not of this format.
  std::unique_ptr<Container> (*open)(const InputFilePtr& file, const SessionPtr& session);
};

std::unique_ptr<Container> open_container(const InputFilePtr& file, const SessionPtr& session);
std::unique_ptr<Container> open_container(const std::string& path, const SessionPtr& session);

}  // namespace stot::reading
