// What other families share with selection.cpp.
#pragma once

#include "compiler/ir/value.hpp"

namespace sofie::onnx {

/// Of a bool vector.
Value true_positions(Value mask);

}  // namespace sofie::onnx
