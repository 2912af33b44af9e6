// Spells out in primitives the operators that have no kernel for their element type, or on the chosen path.
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

Rewrite convolve_by_im2col(Node& node, Context& context) {
  const auto* conv = node.as<op::Conv>();
  if (!conv || context.target.has_tuned_layers(node.types[0].dtype)) return no_match();
  const auto multiply = [&](Value a, Value b) {
    const Value product = matmul(a, b);
    std::get<op::MatMul>(product.node().op).finish.is_exact = conv->finish.is_exact;
    return product;
  };
  const Value patches = merge_axes(unfold(node.inputs[0], conv->window), 0, -2), weights = node.inputs[1];
  const Dim rows = patches.dim(0), taps = patches.dim(1), channels = weights.dim(-2),
            outputs = floor_div(weights.dim(-1), conv->groups);
  if (conv->groups == 1)
    return reshape(multiply(merge_axes(patches, 1, 3), merge_axes(weights, 0, -1)), node.types[0].shape);

  const Value left = merge_axes(move_axis(reshape(patches, {rows, taps, conv->groups, channels}), 2, 0), 2, 4);
  const Value right = move_axis(reshape(weights, {taps * channels, conv->groups, outputs}), 1, 0);
  return reshape(swap_axes(multiply(left, right), 0, 1), node.types[0].shape);
}

/// Floats hold every 16-bit integer, and have the vector kernel.
Rewrite pool_as_floats(Node& node, Context& context) {
  const auto* pool = node.as<op::Pool>();
  const DType type = node.types[0].dtype;
  if (!pool || pool->reduction != Reduction::maximum || size_of(type) != 2 || context.target.has_plain_loops())
    return no_match();
  const double lowest = is_unsigned(type) ? 0 : -32768;
  return cast(at_least(sofie::pool(cast(node.inputs[0], DType::f32), pool->window, pool->reduction), lowest), type);
}

}  // namespace

Rules decompositions() { return {{"convolve by im2col", convolve_by_im2col}, {"pool as floats", pool_as_floats}}; }

}  // namespace sofie::rules
