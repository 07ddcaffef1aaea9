#pragma once

#include <memory>
#include <span>

#include "stot/core/runtime.h"
#include "stot/core/sketch.h"
#include "stot/core/types.h"

namespace stot {

/// How strongly the rows of a sketched plan A tie targets together: W = strength A^T diag(1 / row sums) A.
/// All sums have a fixed order.
class Links {
 public:
  virtual ~Links() = default;

  /// A's column sums, followed by W's diagonal.
  virtual Vector column_sums_and_diagonal() = 0;
  virtual Vector times(const Vector& vector) = 0;
};

/// A holds the rows of all sketches, which must outlive the links.
std::unique_ptr<Links> make_links(Device device, std::span<const Sketch* const> sketches, Index targets,
                                  double strength);

}  // namespace stot
