// The kinds of convolution that have kernels of their own.
#pragma once

#include "compiler/ir/graph.hpp"

namespace sofie {

/// Each output channel reads only the input channel of its number.
inline bool is_depthwise(const Node& conv) {
  const Value weights = conv.inputs[1];
  const std::int64_t groups = conv.as<op::Conv>()->groups;
  return groups > 1 && weights.dim(-2) == 1 && weights.dim(-1) == groups;
}

}  // namespace sofie
