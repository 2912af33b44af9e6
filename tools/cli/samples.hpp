// The inputs that `verify` and `bench` run a model on: from files, or random.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"

namespace sofie::cli {

using Sizes = std::map<std::string, std::int64_t>;

struct SampleOptions {
  /// It holds input_N and output_N, as .pb or .npy files, or folders test_data_set_* that do. Or it is a .npz file.
  std::filesystem::path folder;
  /// Files by the tensors' names. Inputs without one are random.
  std::map<std::string, std::string> inputs, outputs;
  Sizes sizes;  ///< Of symbolic dimensions that no file decides.
  std::uint64_t seed = 0;
};

struct Sample {
  std::string label;
  std::vector<Tensor> inputs{};
  std::vector<std::optional<Tensor>> expected{};  ///< One for each output.
};

/// A size for each symbolic dimension of the inputs.
Sizes all_sizes(std::span<const Value> inputs, Sizes given, std::int64_t default_size);
/// "n=5, k=2"
std::string to_string(const Sizes& sizes);

/// Throws unless all inputs and outputs are tensors of whole-byte numbers, or outputs of labels that the model holds.
void check_comparable(const Graph& graph);

/// Random floats lie in [-1, 1). Random integers are 0 or 1, which suits indices and masks.
std::vector<Sample> gather_samples(const Graph& graph, const SampleOptions& options, std::int64_t default_size);

}  // namespace sofie::cli
