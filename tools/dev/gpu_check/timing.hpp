// Times work on a stream, and models through `run_device`. Their data stays on the device.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>

#include "tests/harness/program.hpp"

namespace timing {

inline cudaStream_t stream = nullptr;

inline void require(cudaError_t status) {
  shim::exit_if_thrown(status == cudaSuccess ? nullptr : cudaGetErrorString(status));
}

/// Microseconds per call, from the first launch to the end of the work: the median of some rounds of 10 ms or more.
template <class Queue>
double microseconds(const Queue& queue) {
  const auto round = [&](long repeats) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < repeats; ++i) queue();
    require(cudaStreamSynchronize(stream));
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  };
#if defined(__NVCC__)
  long repeats = 1;
  while (round(repeats) < 1e4) repeats *= 2;
  double rounds[7];
  for (double& time : rounds) time = round(repeats) / static_cast<double>(repeats);
  std::sort(rounds, rounds + 7);
  return rounds[3];
#else
  return round(1);  // The emulator's times mean nothing.
#endif
}

/// Null if the work cannot be captured, as when a shape depends on data.
template <class Queue>
cudaGraph_t capture(const Queue& queue) {
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const bool was_queued = queue();
  const bool was_captured = cudaStreamEndCapture(stream, &graph) == cudaSuccess;
  static_cast<void>(cudaGetLastError());
  return was_queued && was_captured ? graph : nullptr;
}

/// As shim::run_program. Prints the time of direct calls, then the graph's nodes and time if there is a graph.
inline int time_program(const shim::Model* models, char** argv) {
  const shim::Model& model = models[std::atoi(argv[1])];
  shim::TensorFile input_file(argv[2], "rb"), output_file(argv[3], "wb");
  std::vector<shim::Tensor> inputs = input_file.read(), outputs(model.output_count);
  void* session = nullptr;
  shim::exit_if_thrown(model.create(&session));
  for (shim::Tensor& tensor : inputs) {
    void* on_device = nullptr;
    require(cudaMalloc(&on_device, shim::byte_count(tensor)));
    require(cudaMemcpy(on_device, tensor.data, shim::byte_count(tensor), cudaMemcpyHostToDevice));
    tensor.data = on_device;
  }
  require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  require(cudaDeviceSynchronize());

  const auto run = [&] { return model.run(session, inputs.data(), outputs.data(), 1); };
  shim::exit_if_thrown(run());
  require(cudaStreamSynchronize(stream));
  std::printf("%g", microseconds([&] { shim::exit_if_thrown(run()); }));

  if (cudaGraph_t graph = capture([&] { return run() == nullptr; })) {
    std::size_t nodes = 0;
    cudaGraphExec_t executable = nullptr;
    require(cudaGraphGetNodes(graph, nullptr, &nodes));
    require(cudaGraphInstantiate(&executable, graph, 0));
    // So that the results which are checked are the graph's.
    for (const shim::Tensor& y : outputs)
      require(cudaMemsetAsync(const_cast<void*>(y.data), 0xff, shim::byte_count(y), stream));
    std::printf(" %zu %g", nodes, microseconds([&] { require(cudaGraphLaunch(executable, stream)); }));
  } else {
    shim::exit_if_thrown(run());
    require(cudaStreamSynchronize(stream));
  }

  for (shim::Tensor tensor : outputs) {
    std::vector<char> bytes(shim::byte_count(tensor));
    require(cudaMemcpy(bytes.data(), tensor.data, bytes.size(), cudaMemcpyDeviceToHost));
    tensor.data = bytes.data();
    output_file.write(tensor);
  }
  return 0;
}

}  // namespace timing
