// What the quantised operators are made of. A quantised number q stands for (q - zero_point) * scale.
//
// Products are taken of int32 operands of the form `cast(q) - cast(zero_point)`, in which passes can recognise narrow
// integers. All else is computed in float, in the order that ONNX Runtime uses, so that ties round the same way.
#pragma once

#include <optional>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// Input i, a scale or zero point, shaped to broadcast against x: one number, or one for each position along `axis`.
/// One that has the rank of x stays as it is. It is nothing if it is left out.
std::optional<Value> parameter_along(const Node& n, int i, Value x, std::int64_t axis);
/// Input i, a float scale, as `parameter_along` gives it.
Value scale_along(const Node& n, int i, Value x, std::int64_t axis);

/// The int32 `q - zero_point`, of 8-bit integers.
Value centered(Value q, std::optional<Value> zero_point);
/// The int32 product of inputs a and b, matrices with zero points per tensor, or per row of a and per column of b.
Value integer_matmul(const Node& n, int a, int a_zero_point, int b, int b_zero_point);
/// The int32 convolution of x, whose zero point is input 2, with input w, which may have one per output channel.
Value integer_conv(Node& n, Value x, int w, int w_zero_point, std::optional<Value> bias);
/// As QLinearConv, with this channels-first image in place of input 0.
Value quantized_conv(Node& n, Value image);

/// The float `(q - zero_point) * scale`.
Value dequantize(Value q, Value scale, std::optional<Value> zero_point);
/// The integer of `type` nearest to the float `steps`, plus the zero point. It saturates.
Value round_and_shift(Value steps, std::optional<Value> zero_point, ElementType type);

/// One scale and zero point for a whole tensor of 8-bit integers.
struct Quantization {
  Value scale, zero_point;

  /// From inputs i and i + 1. If the zero point is left out, it is a zero of this type.
  static Quantization of(const Node& n, int i, DType type = DType::u8);
  /// The uint8 range that just covers x and 0.
  static Quantization covering(Value x);

  ElementType type() const { return element_type(zero_point.dtype()); }
  /// The float `q - zero_point`.
  Value steps(Value q) const { return cast(q, DType::f32) - cast(zero_point, DType::f32); }
  Value from_steps(Value steps) const { return round_and_shift(steps, zero_point, type()); }
  /// Adds the zero point before rounding, as some of ONNX Runtime's own operators do. That settles ties differently.
  Value from_shifted(Value steps) const { return round_and_shift(steps + cast(zero_point, DType::f32), {}, type()); }
  Value encode(Value x) const { return from_steps(x / scale); }
  Value decode(Value q) const { return dequantize(q, scale, zero_point); }
};

}  // namespace sofie::onnx
