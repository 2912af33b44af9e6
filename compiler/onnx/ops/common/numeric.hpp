// What the importers of arithmetic share.
#pragma once

#include "compiler/onnx/ops/common/checked_inputs.hpp"

namespace sofie::onnx {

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
