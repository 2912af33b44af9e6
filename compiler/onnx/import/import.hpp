// From an ONNX model to the IR.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/onnx/file/model.hpp"
#include "compiler/onnx/import/custom_operator.hpp"
#include "compiler/onnx/import/state_pairs.hpp"

namespace sofie::onnx {

struct ImportOptions {
  /// Values for symbolic dimensions, by name.
  std::map<std::string, std::int64_t> dims;
  /// Shapes for inputs, by name.
  std::map<std::string, std::vector<DeclaredDim>> shapes;
  /// They take precedence over the operators of ONNX.
  std::vector<CustomOperator> custom_operators{};
  /// The sizes that symbolic dimensions usually have, by name.
  std::map<std::string, std::int64_t> usual_sizes{};
  StatePairs states{};
};

/// Trained numbers become parameters, unless they determine a shape; see trained.hpp.
/// If operators are unsupported, the error lists them all.
std::unique_ptr<sofie::Graph> import_model(const Model& model, const ImportOptions& options = {});

}  // namespace sofie::onnx
