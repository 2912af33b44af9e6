// Conversion to any numeric ONNX type, including the narrow ones that the IR holds in a wider type.
#pragma once

#include "compiler/ir/value.hpp"
#include "compiler/onnx/file/element_type.hpp"

namespace sofie::onnx {

/// The attributes of Cast.
struct CastRounding {
  enum class Mode { up, down, nearest };

  /// Whether what is too large for an 8-bit float becomes its largest value, and not infinity or NaN.
  bool saturate = true;
  /// For float8e8m0, whose values are powers of two. The other floats round to nearest, ties to even.
  Mode mode = Mode::up;
};

/// The values of `type` that Cast gives, in `storage_type(type)`. For 4- and 2-bit integers, other integers
/// wrap, and floats round to nearest or, out of range, give 0.
Value convert(Value x, ElementType type, CastRounding rounding = {});

}  // namespace sofie::onnx
