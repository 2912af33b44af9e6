// Device memory and pinned host memory, under the names that session/ gives the CPU's.
//
// Freeing either waits for the device, so a tensor may outgrow memory that earlier kernels still use.
#pragma once

#include "runtime_templates/cuda/launch.hpp"
#include "runtime_templates/session/arena.hpp"
#include "runtime_templates/session/output_memory.hpp"

namespace sofie_runtime::gpu {

// Nothing can be done about a failure to free, which is usual once the process is ending.

struct DeviceHeap {
  static void* allocate(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes == 0 ? 1 : bytes), "allocate device memory");
    return data;
  }
  static void release(void* data) { static_cast<void>(cudaFree(data)); }
};

struct PinnedHeap {
  static void* allocate(std::size_t bytes) {
    void* data = nullptr;
    check(cudaHostAlloc(&data, bytes == 0 ? 1 : bytes, cudaHostAllocMapped), "allocate pinned memory");
    return data;
  }
  static void release(void* data) { static_cast<void>(cudaFreeHost(data)); }
};

using Memory = MemoryFrom<DeviceHeap>;
using PinnedMemory = MemoryFrom<PinnedHeap>;
using Arena = ArenaOf<Memory>;
using OutputMemory = OutputMemoryOf<Memory>;

template <class T>
void transfer(cudaStream_t stream, T* to, const T* from, Index count, cudaMemcpyKind kind) {
  if (count == 0) return;
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes_of<T>(count)), kind, stream),
        kind == cudaMemcpyHostToDevice ? "copy to the device" : "copy from the device");
}

}  // namespace sofie_runtime::gpu
