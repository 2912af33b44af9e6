// Cast, to and from strings.
#pragma once

#include "compiler/onnx/import/node.hpp"
#include "compiler/onnx/import/strings.hpp"

namespace sofie::onnx {

enum class Digits { eight_significant, six_decimals };

StringTensor formatted(Value numbers, Digits digits = Digits::eight_significant);
/// As doubles or 64-bit integers, whichever can be cast to `type`. The run fails on a string that is no such number.
Value parsed(const Node& n, const StringTensor& strings, ElementType type);

}  // namespace sofie::onnx
