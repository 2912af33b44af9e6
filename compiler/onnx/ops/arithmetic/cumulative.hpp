// Running sums, for operators that sort by counting.
#pragma once

#include "compiler/ir/value.hpp"

namespace sofie::onnx {

/// Of int64 along axis 0: the sum of all earlier elements.
Value sums_before(Value x);

}  // namespace sofie::onnx
