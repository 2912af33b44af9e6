// What one Session needs to run kernels, and all traffic between the host and the device.
//
// A run has the caller's stream and device memory while an OnStream exists. Otherwise it has a stream of its own, its
// inputs and results pass through pinned memory, and it ends by waiting for the device.
#pragma once

#include <vector>

#include "runtime_templates/cuda/device.hpp"

namespace sofie_runtime::gpu {

class Worker {
 public:
  void start() {
    if (const int device = current_device(); device != device_)
      fail("this Session was made for GPU {}, but the current one is {}", {device_, device});
    if (is_on_callers_stream_) {
      if (pending_ == Pending::own_work) abandon_run();
      pending_ = Pending::callers_work;
      return;
    }
    // The caller's stream may be gone by now.
    if (pending_ == Pending::callers_work) check(cudaDeviceSynchronize(), "finish the last run");
    if (pending_ == Pending::own_work) abandon_run();
    stream = own_stream_.get<Stream>().handle;
    pending_ = Pending::own_work;
    inputs_used_ = results_used_ = 0;
  }

  /// Gives the place of an input on the device.
  template <class T>
  const T* receive(const T* input, Index count) {
    if (is_on_callers_stream_) return input;
    T* const staged = slot(staged_inputs_, inputs_used_).take<T>(count);
    T* const on_device = slot(device_inputs_, inputs_used_++).take<T>(count);
    if (count > 0) std::memcpy(static_cast<void*>(staged), input, static_cast<std::size_t>(bytes_of<T>(count)));
    transfer(stream, on_device, staged, count, cudaMemcpyHostToDevice);
    return on_device;
  }

  /// Gives the place at which the caller finds a result.
  template <class T>
  T* deliver(T* result, Index count) {
    if (is_on_callers_stream_) return result;
    T* const staged = slot(staged_results_, results_used_++).take<T>(count);
    transfer(stream, staged, result, count, cudaMemcpyDeviceToHost);
    return staged;
  }

  void finish() {
    if (is_on_callers_stream_) return;
    wait();
    pending_ = Pending::nothing;
  }

  /// Waits for sizes or a condition. They are valid until the next call.
  template <class T>
  const T* read_back(const T* values, Index count) {
    T* const staged = read_back_.take<T>(count);
    transfer(stream, staged, values, count, cudaMemcpyDeviceToHost);
    wait();
    return staged;
  }

  /// Throws if a kernel has met a bad index.
  void wait() { wait_for(stream); }
  void wait_for(cudaStream_t any_stream) {
    check(cudaStreamSynchronize(any_stream), "run the model");
    faults.report();
  }

  /// Of its device memory.
  std::size_t size() const {
    std::size_t bytes = indices.size();
    for (const Memory& input : device_inputs_) bytes += input.size();
    return bytes;
  }

  cudaStream_t stream = nullptr;
  FaultFlag faults;
  Memory indices;  ///< For a kernel's own use, during one call.
  Lazy library;    ///< For cuBLAS, which only some headers know.

 private:
  friend class OnStream;
  enum class Pending { nothing, own_work, callers_work };

  template <class M>
  static M& slot(std::vector<M>& list, std::size_t used) {
    return used < list.size() ? list[used] : list.emplace_back();
  }

  /// A run that ended in an exception may have left kernels behind, whose faults no longer matter.
  void abandon_run() {
    check(cudaStreamSynchronize(own_stream_.get<Stream>().handle), "finish the last run");
    faults.lower();
  }

  int device_ = current_device();
  Lazy own_stream_;
  bool is_on_callers_stream_ = false;
  Pending pending_ = Pending::nothing;
  std::vector<Memory> device_inputs_;
  std::vector<PinnedMemory> staged_inputs_, staged_results_;
  std::size_t inputs_used_ = 0, results_used_ = 0;
  PinnedMemory read_back_;
};

class OnStream {
 public:
  OnStream(Worker& worker, cudaStream_t stream) : worker_(worker) {
    worker.stream = stream;
    worker.is_on_callers_stream_ = true;
  }
  OnStream(const OnStream&) = delete;
  OnStream& operator=(const OnStream&) = delete;
  ~OnStream() { worker_.is_on_callers_stream_ = false; }

 private:
  Worker& worker_;
};

}  // namespace sofie_runtime::gpu
