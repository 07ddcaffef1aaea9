#pragma once

#include "formats/format.h"
#include "storage/refuse.h"
#include "tables/views.h"

namespace stot::reading {

/// A file that is one nameless array.
class SingleArray : public Container {
 public:
  explicit SingleArray(std::string path) : path_(std::move(path)) {}

  std::vector<Item> list(const std::string& /*dataset*/) const override {
    const TablePtr whole = table({});
    return {{.shape = whole->info().shape,
             .type = element_type(),
             .rows = whole->rows(),
             .width = whole->width()}};
  }

  Samples samples(const Request& request) const override {
    if (!request.dataset.empty())
      refuse("{}: holds one array, so it has no dataset \"{}\"", path_, request.dataset);
    return {.table = pick_numbered_columns(table(request.orientation), request.columns)};
  }

  Column column(const std::string& /*dataset*/, const std::string& name) const override {
    return {name.empty() ? table({}) : samples({.columns = {name}}).table};
  }

 protected:
  virtual TablePtr table(Orientation orientation) const = 0;
  virtual std::string element_type() const = 0;

  std::string path_;
};

}  // namespace stot::reading
