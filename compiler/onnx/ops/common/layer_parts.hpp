// Small pieces of layers that operators of several families have.
#pragma once

#include <numbers>

#include "compiler/onnx/ops/common/checked_inputs.hpp"

namespace sofie::onnx {

/// Adds input i, if the node has it, along the last axis.
inline Value plus_bias(const Node& n, int i, Value y) {
  return n.has_input(i) ? y + shaped_input(n, i, {y.dim(-1)}) : y;
}

/// alpha (e^(x / width) - 1) below zero. The exponential never sees the other side, where it might overflow.
inline Value elu(Value x, double alpha, double width = 1) {
  const Value negative = at_most(x, 0);
  return where(less(x, 0), alpha * apply(Fn::expm1, {width == 1 ? negative : negative / width}), x);
}

inline Value tanh_gelu(Value x) {
  // (1 + tanh u) / 2 is sigmoid 2u, which does not cancel for negative u.
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * slope) + slope));
}

}  // namespace sofie::onnx
