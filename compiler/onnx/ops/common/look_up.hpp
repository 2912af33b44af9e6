// Finds numbers in a table.
#pragma once

#include "compiler/ir/value.hpp"

namespace sofie::onnx {

inline constexpr const char* lookup_header = "runtime_templates/kernels/lookup.hpp";

/// The position of each number in the vector `keys`, the last if there are several, or their count if it is not there.
/// All NaNs are one key, as are the two zeros.
Value positions_among(Value x, Value keys);

}  // namespace sofie::onnx
