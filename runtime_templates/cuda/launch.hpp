// How every kernel is launched, and how every status of the CUDA runtime is checked.
//
// Grids have one dimension, so the limit of 65,535 on the other two never applies. Nothing here uses <<< >>>, so an
// ordinary C++ compiler can build the same text against a stand-in for the runtime.
#pragma once

#include <cuda_runtime.h>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;

/// `action` completes "CUDA could not ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // The exception reports this error, so the caller's next cudaGetLastError must not.
  static_cast<void>(cudaGetLastError());
  fail(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status) + " (" + cudaGetErrorName(status) +
       ")");
}

/// Does nothing if there are no blocks. A kernel in a header must be a template.
template <class... Parameters, class... Arguments>
void launch(cudaStream_t stream, Index blocks, int threads, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  if (blocks <= 0) return;
  if (blocks > 0x7fffffff) fail("a kernel needs {} blocks, which is more than CUDA allows", {blocks});
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(static_cast<unsigned>(threads));
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// With at least `count` threads in all.
template <class... Parameters, class... Arguments>
void launch_threads(cudaStream_t stream, Index count, void (*kernel)(Parameters...), const Arguments&... arguments) {
  const int threads = static_cast<int>(lesser(round_up(greater(count, 1), warp_size), 256));
  launch(stream, ceil_div(count, threads), threads, kernel, arguments...);
}

/// The thread's number in the whole grid.
__device__ inline Index thread_number() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Body>
__global__ void for_each_kernel(Index count, Body body) {
  if (const Index i = thread_number(); i < count) body(i);
}

/// Calls `body(i)` on the device for each i below `count`, in a thread of its own.
template <class Body>
void for_each(cudaStream_t stream, Index count, const Body& body) {
  launch_threads(stream, count, for_each_kernel<Body>, count, body);
}

}  // namespace sofie_runtime::gpu
