// Small pieces of layers that operators of several families have.
#pragma once

#include <numbers>

#include "compiler/onnx/ops/common/checked_inputs.hpp"

namespace sofie::onnx {

/// Adds input i, if the node has it, along the last axis.
inline Value plus_bias(const Node& n, int i, Value y) {
  return n.has_input(i) ? y + shaped_input(n, i, {y.dim(-1)}) : y;
}

/// What follows a layer normalisation. Floats are rounded once, as in ONNX Runtime.
inline Value scaled_and_shifted(Value x, Value scale, Value shift) {
  return x.dtype() == DType::f32 ? apply(Fn::fma, {x, scale, shift}) : x * scale + shift;
}

/// alpha (e^(x / width) - 1) below zero. The exponential never sees the other side, where it might overflow.
inline Value elu(Value x, double alpha, double width = 1) {
  const Value negative = where(greater(x, 0), 0, x);
  return where(less(x, 0), alpha * apply(Fn::expm1, {width == 1 ? negative : negative / width}), x);
}

inline Value tanh_gelu(Value x) {
  // (1 + tanh u) / 2 is sigmoid 2u, which does not cancel for negative u.
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * slope) + slope));
}

/// Floats of shape [batch, channels, ...].
inline Value channels_input(const Node& node, int i) {
  const Value x = float_input(node, i);
  if (x.rank() < 2) throw invalid("{} has rank {}, but must have rank 2 or more", input_label(node, i), x.rank());
  return x;
}

/// With axes of extent 1 appended, so that it broadcasts from the front.
inline Value padded_to_rank(Value x, int rank) {
  Shape shape = x.shape();
  if (rank > x.rank()) shape.resize(rank, 1);
  return reshape(x, shape);
}

/// Applies a function of floats. Integers go through double, and are truncated at the end.
template <class Function>
Value through_floats(Value x, const Function& function) {
  return is_integer(x.dtype()) ? cast(function(cast(x, DType::f64)), x.dtype()) : function(x);
}

}  // namespace sofie::onnx
