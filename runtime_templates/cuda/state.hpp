// A state in device memory.
#pragma once

#include "runtime_templates/cuda/memory.hpp"
#include "runtime_templates/session/state.hpp"

namespace sofie_runtime::gpu {

struct DeviceBytes {
  using Storage = Memory;

  cudaStream_t stream = nullptr;

  void clear(char* to, Index bytes) const {
    check(cudaMemsetAsync(to, 0, static_cast<std::size_t>(bytes), stream), "clear a state");
  }
  void copy(char* to, const char* from, Index bytes) const {
    check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToDevice, stream), "copy a state");
  }
  /// Around a copy of a Session, whose last call may have been on any stream.
  static void wait() { check(cudaDeviceSynchronize(), "copy a state"); }
};

using State = StateOf<DeviceBytes>;

/// The host keeps track of where a state lies and how long it is, and a replay would not tell it.
inline void refuse_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "ask about the stream");
  if (status != cudaStreamCaptureStatusNone) fail("a CUDA graph cannot capture a call that keeps a state");
}

}  // namespace sofie_runtime::gpu
