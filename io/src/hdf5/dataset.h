#pragma once

#include "hdf5/element.h"
#include "hdf5/filters.h"
#include "tables/table.h"

namespace stot::reading {

/// An open HDF5 dataset. Its functions take the HDF5 lock themselves.
struct Dataset {
  /// `label` names it in messages.
  static std::shared_ptr<const Dataset> open(SharedHandle handle, const std::string& label);

  SharedHandle handle;
  std::string name;
  std::string file;  ///< The one that really holds it, behind any links.
  Shape shape;
  Element element;
  hdf5::Handle creation;
  H5D_layout_t layout = H5D_CONTIGUOUS;
  Shape chunk;
  std::vector<Filter> filters;
  std::vector<std::string> filter_names;

  /// Such as "chunks of 1000 x 16, shuffle, gzip".
  std::string describe_storage() const;
  /// Refuses a dataset whose filters neither stot nor an HDF5 plugin can undo.
  void require_filters() const;
  /// H5Dread of `box` into the corner of an array of the shape `room`.
  void read(hid_t memory_type, const Box& box, const Shape& room, void* out) const;
};

using DatasetPtr = std::shared_ptr<const Dataset>;

/// The fastest way to the dataset's elements. `depth` counts the virtual datasets that lead here.
StorePtr open_store(const DatasetPtr& dataset, bool samples_last, const SessionPtr& session, int depth = 0);

/// A virtual dataset whose shards are all there. `library` reads it through HDF5, which takes any mapping.
StorePtr open_virtual_store(const DatasetPtr& dataset, StorePtr library, bool samples_last,
                            const SessionPtr& session, int depth);

/// Texts as a column of codes. `item` picks one of an array of texts in each element.
Column read_text_column(const Dataset& dataset, const Element& element, Index item, const std::string& name,
                        const SessionPtr& session);

}  // namespace stot::reading
