// Compiles the kernels for each instruction set, and picks one at run time.

#include "cpu/kernels.h"

#include <algorithm>
#include <array>
#include <limits>

#include "costs/formula.h"
#include "stot/core/instruction_sets.h"

// Processors that old run the portable code.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "cpu/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stot::cpu::HWY_NAMESPACE {

template <class T>
constexpr Kernels<T> kKernels{.panel = kPanelVectors * kLanes<T>,
                              .score = &find_score<T>,
                              .score_product = &score_tile<T, Dot>,
                              .rescore = &rescore_tile<T>,
                              .exponentiate = &exponentiate<T>,
                              .add_rows = &add_rows<T, false>,
                              .add_squared_rows = &add_rows<T, true>,
                              .add_scaled = &add_scaled<T>,
                              .dot = &dot<T>,
                              .find_above = &find_above<T>,
                              .shortlist = &shortlist<T>,
                              .draw = &draw_targets<T>};

const Kernels<float>* float_kernels() { return &kKernels<float>; }
const Kernels<double>* double_kernels() { return &kKernels<double>; }

}  // namespace stot::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stot::cpu {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const Kernels<float>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const Kernels<double>& best_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace stot::cpu

namespace stot {

void for_each_instruction_set(const std::function<void(std::string_view)>& job) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } restore;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    job(hwy::TargetName(target));
  }
}

std::string_view instruction_set() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()); }

}  // namespace stot
#endif
