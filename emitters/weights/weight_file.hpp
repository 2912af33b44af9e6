// The contents of a model's weight file, apart from how a format spells them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/driver/generate.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

struct WeightFile {
  /// Of a graph as it was imported.
  explicit WeightFile(const Graph& graph);

  std::size_t tensor_bytes() const;
  /// As text if `storage` is `dat`, and otherwise as safetensors. `header` is the name to record, and may be empty.
  std::string bytes(WeightStorage storage, const std::string& header) const;

  std::vector<op::Parameter> parameters;  ///< Each key once.
  std::string fingerprint;
  bool is_irreplaceable = false;  ///< Whether its values come from a stored file that is.
};

/// By its suffix, in either case. For any other than ".dat" and ".safetensors" it is `automatic`.
WeightStorage storage_of(const std::filesystem::path& file);

/// The name of the header that a file was written with. Empty if it records none, or cannot be read.
std::string recorded_header(const std::filesystem::path& file);

enum class StoredValues {
  same,          ///< It holds nothing that the model lacks, or is not there.
  generated,     ///< Those of another model, as sofie-gen wrote them.
  irreplaceable  ///< No model need have them: they were edited, or saved by another program or in format 1.
};

StoredValues compare_with_stored(const WeightFile& own, const std::filesystem::path& stored);

/// The model's weight file with the values of a stored one, which may be in format 1. What that format lacks comes from
/// the model. Throws if the two do not belong together, and adds a warning where there is no telling.
WeightFile carry_over(const onnx::Model& model, const onnx::ImportOptions& options, const std::filesystem::path& stored,
                      std::vector<std::string>& warnings);

}  // namespace sofie
