// Which of the CPU's kernels does a convolution. The choice never depends on the batch.
#pragma once

#include "compiler/driver/target.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie {

enum class ConvMethod { direct, depthwise, few_outputs, winograd_2, winograd_4 };

ConvMethod conv_method(const Node& conv, const Target& target);

/// The side of a tile of outputs, or 0 for a method that is not Winograd's.
constexpr int winograd_tile(ConvMethod method) {
  return method == ConvMethod::winograd_4 ? 4 : method == ConvMethod::winograd_2 ? 2 : 0;
}

}  // namespace sofie
