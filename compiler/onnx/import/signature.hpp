// The inputs and outputs of the main graph: what a caller passes and gets.
#pragma once

#include <string>
#include <vector>

#include "compiler/onnx/import/import.hpp"
#include "compiler/onnx/import/namesakes.hpp"

namespace sofie::onnx {

struct Input {
  std::string name;
  DeclaredType declared;
  Shape shape;
};

std::vector<ValueInfo> inputs_without_initializer(const Graph& graph);

/// The inputs that have no initializer, with the options applied. An unnamed dimension gets a name of its own,
/// such as `x_dim0`.
std::vector<Input> inputs_of(const Graph& graph, const ImportOptions& options, const NextSymbol& next_symbol);

}  // namespace sofie::onnx
