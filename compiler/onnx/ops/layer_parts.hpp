// Small pieces of layers that operators of several families have.
#pragma once

#include <numbers>

#include "compiler/onnx/ops/checked_inputs.hpp"

namespace sofie::onnx {

/// Adds input i, if the node has it, along the last axis.
inline Value plus_bias(const Node& n, int i, Value y) {
  return n.has_input(i) ? y + shaped_input(n, i, {y.dim(-1)}) : y;
}

inline Value tanh_gelu(Value x) {
  // (1 + tanh u) / 2 is sigmoid 2u, which does not cancel for negative u.
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * slope) + slope));
}

}  // namespace sofie::onnx
