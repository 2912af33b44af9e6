// What Split and SplitToSequence share.
#pragma once

#include "compiler/ir/build.hpp"

namespace sofie::onnx {

/// Checks that the sizes add up to the extent.
Values split_by_sizes(Value x, int axis, const Dims& sizes);

}  // namespace sofie::onnx
