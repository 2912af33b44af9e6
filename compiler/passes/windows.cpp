// Simplifies convolutions and poolings.
#include <algorithm>
#include <numeric>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/quantised.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

bool stays_inside(const WindowAxis& axis, const Dim& extent) {
  return axis.pad_before == 0 && proves(less_equal(covered_extent(axis), extent));
}

Rewrite multiply_pointwise(Node& node, Context& /*context*/) {
  const auto* conv = node.as<op::Conv>();
  if (!conv || conv->groups != 1 || tap_count(conv->window) != 1) return no_match();
  Value image = node.inputs[0];
  for (int i = 0; i < std::ssize(conv->window); ++i) {
    const WindowAxis& axis = conv->window[i];
    if (!stays_inside(axis, image.dim(i + 1))) return no_match();
    image = slice(image, i + 1, 0, axis.positions, axis.stride);
  }
  return matmul(image, merge_axes(node.inputs[1], 0, -1));
}

Rewrite pad_in_convolution(Node& node, Context& /*context*/) {
  const auto* join = node.is<op::Conv>() ? made_by<op::Concat>(node.inputs[0]) : nullptr;
  if (!join || join->axis == 0 || join->axis == node.inputs[0].rank() - 1) return no_match();
  const auto is_zero = [](Value x) {
    const std::optional<Tensor> value = uniform_value(x);
    return value && value->double_at(0) == 0;
  };
  const Values& parts = node.inputs[0].node().inputs;
  const auto image = std::find_if_not(parts.begin(), parts.end(), is_zero);
  if (image == parts.end() || !std::all_of(image + 1, parts.end(), is_zero)) return no_match();
  op::Conv conv = *node.as<op::Conv>();
  Dim& pad = conv.window[join->axis - 1].pad_before;
  for (auto part = parts.begin(); part != image; ++part) pad = pad + part->dim(join->axis);
  return node.graph->add(std::move(conv), {*image, node.inputs[1]}, node.types[0]);
}

Rewrite reduce_whole_image(Node& node, Context& context) {
  const auto* pool = node.as<op::Pool>();
  if (!pool) return no_match();
  std::vector<int> axes;
  for (const WindowAxis& axis : pool->window) {
    axes.push_back(static_cast<int>(axes.size()) + 1);
    if (axis.positions != 1 || axis.pad_before != 0 || axis.dilation != 1 ||
        node.inputs[0].dim(axes.back()) != axis.taps)
      return no_match();
  }
  const Value reduced = reduce(node.inputs[0], pool->reduction, axes, Keep::axes);
  // Dequantised bytes are going to be summed exactly.
  const std::optional<Quantised> q = as_quantised(node.inputs[0]);
  const bool has_bytes = q && q->scale && per_tensor(q->scale, {}) && per_tensor(q->zero_point, {}) &&
                         !context.target.as_written && !context.target.has_plain_loops();
  return pool->reduction == Reduction::sum && !has_bytes ? context.if_rounding_may_change(node, reduced) : reduced;
}

}  // namespace

Rules windows() {
  return {{"turn a pointwise convolution into a product", multiply_pointwise},
          {"pad in the convolution", pad_in_convolution},
          {"reduce a whole image", reduce_whole_image}};
}

}  // namespace sofie::rules
