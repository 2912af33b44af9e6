// A picture of a model's main graph, in Graphviz's language.
#pragma once

#include "compiler/onnx/import/survey.hpp"

namespace sofie::cli {

/// Unsupported nodes are red. Weights are listed in the nodes that read them.
std::string dot_text(const onnx::Graph& graph, const onnx::NodeCensus& census);

}  // namespace sofie::cli
