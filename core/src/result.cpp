#include "stot/core/result.h"

#include <algorithm>
#include <array>

#include "stot/core/error.h"

namespace stot {
namespace {

// In the order of StopReason.
constexpr std::array<std::string_view, 6> kStopReasonNames = {"converged",   "max_passes", "max_samples",
                                                              "max_seconds", "stalled",    "interrupted"};

}  // namespace

std::string_view to_string(StopReason reason) { return kStopReasonNames.at(static_cast<size_t>(reason)); }

StopReason parse_stop_reason(std::string_view text) {
  const auto* found = std::find(kStopReasonNames.begin(), kStopReasonNames.end(), text);
  if (found == kStopReasonNames.end()) throw InputError("unknown stop reason '" + std::string(text) + "'");
  return static_cast<StopReason>(found - kStopReasonNames.begin());
}

}  // namespace stot
