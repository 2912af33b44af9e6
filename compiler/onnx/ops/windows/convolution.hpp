// ONNX's convolution, for the operators that contain one.
#pragma once

#include <optional>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// As Conv, with the node's attributes and on ONNX's layouts. The operands have one type, which may be int32.
Value convolve(Node& node, Value x, Value w, std::optional<Value> bias);

}  // namespace sofie::onnx
