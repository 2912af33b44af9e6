// Between the numbers of a type of at most 8 bits, as the IR holds them, and their bits: one uint8 each.
#pragma once

#include "compiler/ir/value.hpp"
#include "compiler/onnx/file/element_type.hpp"

namespace sofie::onnx {

Value from_codes(Value codes, ElementType type);
/// Each number must be one that the type has. All NaNs get the same code.
Value to_codes(Value x, ElementType type);

}  // namespace sofie::onnx
