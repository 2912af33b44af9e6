// The parts of a ByteMatMul or a ByteConv, by name.
#pragma once

#include "compiler/ir/graph.hpp"
#include "runtime_templates/bytes/layouts.hpp"

namespace sofie {

inline bool is_byte_product(const Node& node) { return node.is<op::ByteMatMul>() || node.is<op::ByteConv>(); }

/// In order. An `Item` is a Value, or whatever else stands for one input.
template <class Item>
struct ByteInputs {
  Item x, weights;
  std::optional<Item> bias;
  Item x_zero_point;  ///< An int32 scalar.
  // Each of these is a scalar, or has a number for each column. Only the scale is a float.
  Item whole_bias, scale;
  std::optional<Item> weight_zero_points;  ///< A step has none, since they are packed with its weights.
  std::optional<Item> addend;

  static ByteInputs of(const op::Finish& finish, const std::vector<Item>& inputs) {
    const std::size_t next = finish.has_bias ? 3 : 2, end = inputs.size() - (finish.has_addend ? 1 : 0);
    const auto given = [&](bool is_there, std::size_t i) { return is_there ? std::optional(inputs[i]) : std::nullopt; };
    return {inputs[0],        inputs[1],        given(finish.has_bias, 2),       inputs[next],
            inputs[next + 1], inputs[next + 2], given(next + 3 < end, next + 3), given(finish.has_addend, end)};
  }

  std::vector<Item> list() const {
    std::vector<Item> inputs{x, weights, x_zero_point, whole_bias, scale};
    if (bias) inputs.insert(inputs.begin() + 2, *bias);
    if (weight_zero_points) inputs.push_back(*weight_zero_points);
    if (addend) inputs.push_back(*addend);
    return inputs;
  }
};

/// Whether a convolution suits runtime_templates/bytes/depthwise.hpp: each channel has a few outputs of its own, and
/// together they fill a vector.
inline bool suits_byte_depthwise(const Window& window, std::int64_t groups, Value weights) {
  const std::int64_t outputs = weights.dim(-1).constant().value_or(0);
  return weights.dim(-2) == 1 && outputs >= 8 && outputs < 4 * groups &&
         tap_count(window) <= sofie_runtime::most_depthwise_taps;
}

}  // namespace sofie
