// ONNX's average poolings, for the operators that contain one. They take and give floats in ONNX's layout.
#pragma once

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// As AveragePool, with the node's attributes.
Value average_pool(Node& node, Value x);
Value global_average_pool(Value x);

}  // namespace sofie::onnx
