#include "card.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "stot/core/memory.h"
#include "stot/core/runtime.h"
#include "stot/core/types.h"

namespace stot::gpu {
namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw OutOfCardMemory("the GPU is out of memory");
  throw std::runtime_error(fmt::format("the GPU failed: {}", cudaGetErrorString(status)));
}

[[noreturn]] void refuse_card(std::string_view reason) {
  throw InputError(fmt::format("the device 'cuda' is not available: {}", reason));
}

Card open_card() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) refuse_card("no NVIDIA driver is installed");
  cudaError_t status = cudaFree(nullptr);
  if (status == cudaErrorInsufficientDriver) {
    refuse_card(fmt::format("the NVIDIA driver supports CUDA {}, and this build needs CUDA {}", driver / 1000,
                            CUDART_VERSION / 1000));
  }
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    if (status == cudaSuccess) status = cudaDeviceGetAttribute(&value, name, 0);
    return value;
  };
  const Card found{attribute(cudaDevAttrMultiProcessorCount),
                   attribute(cudaDevAttrComputeCapabilityMajor) == 9};
  if (status != cudaSuccess) refuse_card(cudaGetErrorString(status));
  return found;
}

/// Our own, so that its settings do not touch other users of the card in this process.
cudaMemPool_t memory_pool() {
  static const auto pool = [] {
    card();
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t made = nullptr;
    check(cudaMemPoolCreate(&made, &properties));
    std::uint64_t kept_bytes = std::uint64_t{1} << 30;
    check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    return made;
  }();
  return pool;
}

/// Two blocks of pinned memory: one is copied while the processor works on the other. Pinning is slow,
/// so the process has one pair.
class Ferry {
 public:
  /// Holds the ferry, and leaves no copy running behind.
  class Ride {
   public:
    explicit Ride(Count item_bytes) : ferry_(shared()), lock_(ferry_.mutex_) {
      constexpr Count kBlockBytes = Count{4} << 20;
      ferry_.reserve(std::max(item_bytes, kBlockBytes));
      items = std::max<Count>(kBlockBytes / item_bytes, 1);
    }
    ~Ride() { cudaStreamSynchronize(ferry_.stream_); }

    /// Waits for the block's last copy.
    char* block(Count turn) const {
      check(cudaEventSynchronize(ferry_.copied_[turn % 2]));
      return ferry_.blocks_ + turn % 2 * ferry_.block_bytes_;
    }
    void copy(Count turn, void* to, const void* from, Count bytes) const {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, ferry_.stream_));
      check(cudaEventRecord(ferry_.copied_[turn % 2], ferry_.stream_));
    }

    Count items;  ///< Per block.

   private:
    Ferry& ferry_;
    std::lock_guard<std::mutex> lock_;
  };

 private:
  Ferry() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    for (cudaEvent_t& event : copied_) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }

  static Ferry& shared() {
    static Ferry ferry;
    return ferry;
  }

  void reserve(Count bytes) {
    if (bytes <= block_bytes_) return;
    block_bytes_ = 0;
    check(cudaFreeHost(std::exchange(blocks_, nullptr)));
    void* blocks = nullptr;
    check(cudaMallocHost(&blocks, 2 * bytes));
    blocks_ = static_cast<char*>(blocks);
    block_bytes_ = bytes;
  }

  std::mutex mutex_;
  cudaStream_t stream_ = nullptr;
  std::array<cudaEvent_t, 2> copied_{};
  char* blocks_ = nullptr;
  Count block_bytes_ = 0;
};

}  // namespace

void check_launch() { check(cudaGetLastError()); }

const Card& card() {
  static const Card opened = open_card();
  return opened;
}

Count free_bytes() {
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemPoolGetAttribute(memory_pool(), cudaMemPoolAttrReservedMemCurrent, &reserved));
  check(cudaMemPoolGetAttribute(memory_pool(), cudaMemPoolAttrUsedMemCurrent, &used));
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<Count>(free + reserved - used);
}

void* allocate(Count bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, memory_pool(), nullptr);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfCardMemory(
        fmt::format("the GPU is out of memory: {} more are needed, and {} are free; free some, "
                    "or use the device 'cpu'",
                    format_bytes(bytes), format_bytes(free_bytes())));
  }
  check(status);
  return data;
}

void deallocate(void* data) noexcept {
  if (data != nullptr) cudaFreeAsync(data, nullptr);
}

void clear_bytes(void* data, Count bytes) {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, nullptr));
}

void upload_bytes(void* to, const void* from, Count bytes) {
  if (bytes > 0) check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
}

void download_bytes(void* to, const void* from, Count bytes) {
  if (bytes > 0) check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost));
}

void wait_for_card() { check(cudaStreamSynchronize(nullptr)); }

void upload_items(void* to, Count items, Count item_bytes,
                  const std::function<void(Count, Count, void*)>& fill) {
  constexpr Count kTaskBytes = Count{64} << 10;
  const Count task_items = divide_up(kTaskBytes, item_bytes);
  const Ferry::Ride ride(item_bytes);
  for (Count turn = 0, first = 0; first < items; ++turn, first += ride.items) {
    const Count count = std::min(ride.items, items - first);
    char* block = ride.block(turn);
    parallel_for(divide_up(count, task_items), [&](Count task) {
      const Count start = task * task_items;
      fill(first + start, std::min(task_items, count - start), block + start * item_bytes);
    });
    ride.copy(turn, static_cast<char*>(to) + first * item_bytes, block, count * item_bytes);
  }
}

void download_items(const void* from, Count items, Count item_bytes,
                    const std::function<void(Count, Count, const void*)>& take) {
  wait_for_card();
  const Ferry::Ride ride(item_bytes);
  const Count turns = divide_up(items, ride.items);
  const auto count = [&](Count turn) { return std::min(ride.items, items - turn * ride.items); };
  for (Count turn = 0; turn <= turns; ++turn) {
    if (turn < turns) {
      ride.copy(turn, ride.block(turn), static_cast<const char*>(from) + turn * ride.items * item_bytes,
                count(turn) * item_bytes);
    }
    if (turn > 0) take((turn - 1) * ride.items, count(turn - 1), ride.block(turn - 1));
  }
}

}  // namespace stot::gpu
