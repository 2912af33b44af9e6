// A transposed convolution comes as a product and a fold. On the CPU it becomes one step, which holds few patches.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// The product whose rows are the patches that the node folds.
Node* product_of_patches(const Node& node, const Context& context) {
  const auto* fold = node.as<op::Fold>();
  if (!fold || node.inputs.size() > 1 || context.target.is_gpu() || !context.target.has_tuned_products())
    return nullptr;
  Value x = node.inputs[0];
  while (context.is_private(x) && made_by<op::Reshape>(x)) x = source(x);
  const auto* product = made_by<op::MatMul>(x);
  if (!product || product->finish != op::Finish{} || !context.is_private(x) || x.dtype() != DType::f32) return nullptr;
  const Value weights = x.node().inputs[1];
  const bool has_patches =
      weights.rank() == 2 && weights.dim(1) == tap_count(fold->window) * node.types[0].shape.back();
  return has_patches && !is_live(weights) ? &x.node() : nullptr;
}

Value image_before(const Node& product, const Node& fold) {
  Shape shape = fold.inputs[0].shape();
  shape.pop_back();
  shape.back() = product.inputs[1].dim(0);
  return reshape(product.inputs[0], shape);
}

/// With stride 1 it is a convolution with the taps reversed. That multiplies the padding, but can use Winograd's
/// method.
Rewrite convolve_instead(Node& node, Context& context) {
  const Node* product = product_of_patches(node, context);
  if (!product || context.target.reproducible) return no_match();
  const Shape& shape = node.types[0].shape;
  const Value matrix = product->inputs[1];
  Window window = node.as<op::Fold>()->window;
  const auto suits = [](const WindowAxis& axis) { return axis.stride == 1 && axis.taps >= 3; };
  if (!std::ranges::all_of(window, suits) || std::min(estimate(matrix.dim(0)), estimate(shape.back())) < 16 ||
      estimate(sofie::product({shape.begin() + 1, shape.end() - 1})) >
          1.5 * estimate(sofie::product(positions(window))))
    return no_match();
  if (const Objection objection = context.rounding.to_changing_weights(*product)) return declined(*objection);

  Shape taps;
  for (std::size_t i = 0; i < window.size(); ++i) {
    taps.emplace_back(window[i].taps);
    window[i].pad_before = window[i].span() - 1 - window[i].pad_before;
    window[i].positions = shape[i + 1];
  }
  const Value reversed = flip(split_axis(matrix, 1, {tap_count(window), shape.back()}), 1);
  return context.if_rounding_may_change(
      node, conv(image_before(*product, node), split_axis(swap_axes(reversed, 0, 1), 0, taps), window, 1));
}

Rewrite multiply_within_fold(Node& node, Context& context) {
  const Node* product = product_of_patches(node, context);
  if (!product) return no_match();
  return node.graph->add(node.op, {image_before(*product, node), product->inputs[1]}, node.types[0]);
}

Rewrite finish_within_fold(Node& node, Context& context) {
  const auto is_open = [&](Value x) {
    const auto* fold = made_by<op::Fold>(x);
    return fold && x.node().inputs.size() > 1 && context.is_private(x) && fold->finish.high == op::Finish{}.high;
  };
  for (const Fn fn : {Fn::add, Fn::at_least, Fn::at_most}) {
    const auto found = match(node.result(), fn, is_open);
    if (!found) continue;
    op::Fold fold = *made_by<op::Fold>(found->first);
    Values inputs = found->first.node().inputs;
    const Operand& other = found->second;
    if (fn == Fn::add) {
      const std::optional<Value> bias = row_vector(*node.graph, other, node.types[0]);
      if (!bias || fold.finish != op::Finish{}) return no_match();
      fold.finish.has_bias = true;
      inputs.push_back(*bias);
    } else {
      if (other.value || std::isnan(other.number) || (fn == Fn::at_least && fold.finish.clamps())) return no_match();
      (fn == Fn::at_least ? fold.finish.low : fold.finish.high) = static_cast<float>(other.number);
    }
    return node.graph->add(std::move(fold), inputs, node.types[0]);
  }
  return no_match();
}

}  // namespace

Rules transposed_convolutions() {
  return {{"turn a transposed convolution into a convolution", convolve_instead},
          {"multiply within the fold", multiply_within_fold},
          {"add and clamp within the fold", finish_within_fold}};
}

}  // namespace sofie::rules
