// A look at the whole model before any of it is imported, so that one message can say all that is missing.
#pragma once

#include "compiler/onnx/file/model.hpp"
#include "compiler/onnx/import/custom_operator.hpp"

namespace sofie::onnx {

/// Subgraphs count, and so do the functions that are called, once each.
struct NodeCensus {
  std::map<std::string, int> counts;  ///< By operator, such as "Conv" or "ai.onnx.ml.Scaler".
  /// Their operators are not in the registry, not functions of the model, and not custom.
  std::vector<const NodeData*> unsupported;
};

/// Throws for opsets that are too new, and for functions that call themselves.
NodeCensus count_nodes(const Model& model, const std::vector<CustomOperator>& custom);

/// Throws as `count_nodes` does, and for unsupported operators.
void check_operators(const Model& model, const std::vector<CustomOperator>& custom);

}  // namespace sofie::onnx
