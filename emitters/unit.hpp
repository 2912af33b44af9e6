// What the writers of one header share.
#pragma once

#include "emitters/functions.hpp"
#include "emitters/generate.hpp"
#include "emitters/interface.hpp"
#include "emitters/runtime_text.hpp"
#include "emitters/steps/program.hpp"
#include "emitters/weight_store.hpp"

namespace sofie {

struct Unit {
  Unit(const Graph& of_graph, const Program& of_program, const Options& with_options, std::string with_fingerprint)
      : graph(of_graph), program(of_program), options(with_options), fingerprint(std::move(with_fingerprint)) {}

  bool has_weight_file() const { return !fingerprint.empty(); }
  bool is_cuda() const { return options.device == Device::cuda; }
  /// Where the target's Memory, Arena, OutputMemory, Worker and Profile are.
  std::string_view target_namespace() const { return is_cuda() ? "rt::gpu" : "rt"; }

  const Graph& graph;
  const Program& program;
  const Options& options;
  std::string fingerprint;  ///< Of the weight file, if there is one.

  Interface interface { graph };
  RuntimeText runtime{
      {{"REFERENCE", options.kernels == Kernels::reference}, {"REPRODUCIBLE", options.reproducible}, {"CUDA", false}}};
  Functions functions{runtime};
  WeightStore constants;
  Strings timed_steps;
  bool is_random = false;
};

}  // namespace sofie
