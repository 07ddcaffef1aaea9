#pragma once

// The instructions of compute capability 9.0 that the tensor path uses.

#include <cstdint>

namespace stot::gpu::hopper {

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// A barrier in shared memory that counts arrivals and copied bytes, phase after phase.
class Barrier {
 public:
  __device__ void initialise(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }
  /// Starts a copy into shared memory whose bytes count here.
  __device__ void copy(void* to, const void* from, int bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            shared_address(to)),
        "l"(from), "r"(bytes), "r"(shared_address(this))
        : "memory");
  }
  __device__ void wait_for_end_of(unsigned phase) {
    asm volatile(
        "{ .reg .pred over; again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; @!over bra "
        "again; }" ::"r"(shared_address(this)),
        "r"(phase % 2)
        : "memory");
  }

 private:
  std::uint64_t state_;
};

/// Four warps that multiply together.
constexpr int kGroupThreads = 128;

/// A meeting of two groups, at which only the one whose turn it is waits.
__device__ inline void wait_for_turn(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "n"(2 * kGroupThreads) : "memory");
}
__device__ inline void give_turn_to(int group) {
  asm volatile("bar.arrive %0, %1;" ::"r"(group + 1), "n"(2 * kGroupThreads) : "memory");
}

/// Describes points in shared memory that have 16 bytes each, and 16 more `second_half` bytes on.
/// Adding one to the description moves it by 16 bytes.
__device__ inline std::uint64_t describe(const void* points, int second_half) {
  constexpr std::uint64_t kEightPoints = 8;
  return (shared_address(points) & 0x3ffffU) / 16 | std::uint64_t(second_half / 16) << 16U |
         kEightPoints << 32U;
}

/// A thread's part of 64 x 128 inner products.
using Products = float[64];

/// Keeps the compiler from moving uses of the products across this point.
__device__ __forceinline__ void pin(Products& products) {
#pragma unroll
  for (float& product : products) asm volatile("" : "+f"(product)::"memory");
}

__device__ __forceinline__ void begin_products(Products& products) {
  pin(products);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

#define STOT_FOUR(i) "+f"(p[i]), "+f"(p[i + 1]), "+f"(p[i + 2]), "+f"(p[i + 3])
#define STOT_SIXTEEN(i) STOT_FOUR(i), STOT_FOUR(i + 4), STOT_FOUR(i + 8), STOT_FOUR(i + 12)

/// Starts the products over 16 half-precision coordinates.
__device__ __forceinline__ void multiply(Products& p, std::uint64_t left, std::uint64_t right, bool adds) {
  asm volatile(
      "{ .reg .pred adds; setp.ne.b32 adds, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, "
      "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, "
      "%40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, "
      "%59, %60, %61, %62, %63}, "
      "%64, %65, adds, 1, 1, 0, 0; }"
      : STOT_SIXTEEN(0), STOT_SIXTEEN(16), STOT_SIXTEEN(32), STOT_SIXTEEN(48)
      : "l"(left), "l"(right), "r"(static_cast<int>(adds)));
}

#undef STOT_SIXTEEN
#undef STOT_FOUR

__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void await_products(Products& products) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(products);
}

}  // namespace stot::gpu::hopper
