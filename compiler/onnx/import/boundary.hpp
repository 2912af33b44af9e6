// Between the Items of the main graph and the tensors that a run takes and gives. See compiler/ir/encoding.hpp.
#pragma once

#include "compiler/onnx/import/scope.hpp"
#include "compiler/onnx/import/signature.hpp"

namespace sofie::onnx {

/// A map becomes two inputs of one length: `<name>_keys` and `<name>_values`.
Item add_input(sofie::Graph& graph, const Input& input);
void add_output(ModelImport& import, const ValueInfo& output, Item item);

}  // namespace sofie::onnx
