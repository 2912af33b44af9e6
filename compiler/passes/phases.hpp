// A transposed convolution as plain ones, one for each phase: the pixels whose places leave the same remainders by the
// strides. Those meet the same taps.
#pragma once

#include <functional>
#include <optional>

#include "compiler/passes/rewriter.hpp"

namespace sofie {

/// What a fold of one product's patches gives, if it has few phases and each has a tap. `finish` is applied to each
/// phase's convolution, and may refuse it. The weights are cut from the tensor that was reshaped for the product.
std::optional<Value> by_phases(Value folded, const Context& context,
                               const std::function<std::optional<Value>(Value)>& finish);

}  // namespace sofie
