// Gives work on indices the forms that have vector kernels. No result changes.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// Floats hold every integer below this, and turn none of the others into one of those.
constexpr std::int64_t first_inexact_integer = 1 << 24;

/// PyTorch exports a sum over edges with a copy of each index for every feature.
Rewrite scatter_whole_rows(Node& node, Context& context) {
  const auto* op = node.as<op::ScatterElements>();
  if (!op || !made_by<op::Broadcast>(node.inputs[1]) || context.target.has_plain_loops()) return no_match();
  const Value indices = source(node.inputs[1]), updates = node.inputs[2];
  const auto* swap = made_by<op::Transpose>(updates);
  const bool lies_in_rows = made_by<op::Broadcast>(updates) || (swap && swap->order.back() == 0);
  if (!lies_in_rows || indices.dim(-1) != updates.dim(-1) || indices.size() != indices.dim(-1)) return no_match();
  const Value data = move_axis(node.inputs[0], -1, 0);
  return move_axis(
      node.graph->add(op::Scatter{op->reduction}, {data, flatten(indices), move_axis(updates, -1, 0)}, data.type()), 0,
      -1);
}

/// The gathers and the scatters along a graph's edges then share one check.
Rewrite check_indices_as_a_vector(Node& node, Context& /*context*/) {
  if (!node.is<op::CheckIndex>() || !made_by<op::Reshape>(node.inputs[0])) return no_match();
  const Shape& shape = node.types[0].shape;
  if (shape.size() < 2 || shape[0] != product(shape)) return no_match();
  return reshape(with_inputs(node, {flatten(node.inputs[0])}, {shape[0]}), shape);
}

/// The one function of a map, if its arguments are all operands or constants.
const Expr::Term* single_function(Value x) {
  const auto* map = made_by<op::Map>(x);
  if (!map) return nullptr;
  const auto is_leaf = [&](int arg) { return map->expr.terms[arg].args.empty(); };
  return std::ranges::all_of(map->expr.root().args, is_leaf) ? &map->expr.root() : nullptr;
}

bool is_cast_to(Value x, DType type) { return is_cast(x) && x.dtype() == type; }

/// As in OneHot. The conversions come before the broadcasts, so they are few.
Rewrite compare_positions_as_floats(Node& node, Context& context) {
  const Expr::Term* function = node.is<op::Map>() ? single_function(node.result()) : nullptr;
  if (!function || (function->fn != Fn::equal && function->fn != Fn::less && function->fn != Fn::less_equal) ||
      node.inputs.size() != 2 || !is_integer(node.inputs[0].dtype()) || !is_live(node.result()) ||
      context.target.has_plain_loops())
    return no_match();
  const auto is_small_constant = [&](Value x) {
    const std::optional<Tensor> known = is_live(source(x)) ? std::nullopt : context.known.tensor(source(x));
    return known && std::ranges::all_of(known->doubles(), [](double i) { return std::abs(i) < first_inexact_integer; });
  };
  if (!std::ranges::all_of(node.inputs, [](Value x) { return made_by<op::Broadcast>(x) != nullptr; }) ||
      std::ranges::none_of(node.inputs, is_small_constant))
    return no_match();
  const auto converted = [&](int i) {
    const Value x = node.inputs[node.as<op::Map>()->expr.terms[function->args[i]].payload];
    return broadcast_to(cast(source(x), DType::f32), x.shape());
  };
  return apply(function->fn, {converted(0), converted(1)});
}

/// A choice between two integers that then become floats.
Rewrite choose_between_floats(Node& node, Context& context) {
  if (!node.is<op::Map>() || !is_cast_to(node.result(), DType::f32) || context.target.has_plain_loops())
    return no_match();
  const Value choice = node.inputs[0];
  const Expr::Term* function = single_function(choice);
  if (!function || function->fn != Fn::select || !is_integer(choice.dtype()) || choice.node().inputs.size() != 1)
    return no_match();
  const auto side = [&](int i) {
    return cast(constant(*node.graph, made_by<op::Map>(choice)->expr.terms[function->args[i]].value()), DType::f32);
  };
  const auto& terms = made_by<op::Map>(choice)->expr.terms;
  if (terms[function->args[0]].fn != Fn::operand) return no_match();
  return where(source(choice), side(1), side(2));
}

/// As in a search for a bin, which counts the edges below a value.
Rewrite count_in_floats(Node& node, Context& context) {
  const auto* op = node.as<op::Reduce>();
  if (!op || op->reduction != Reduction::sum || context.target.has_plain_loops()) return no_match();
  const Value ones = node.inputs[0];
  const bool counts = (is_cast_to(ones, DType::i64) || is_cast_to(ones, DType::i32)) &&
                      source(ones).dtype() == DType::boolean && context.is_private(ones);
  if (!counts || ones.dim(op->axis).bounds().high >= first_inexact_integer) return no_match();
  return cast(sum(cast(source(ones), DType::f32), {op->axis}), ones.dtype());
}

/// Keras sums ones to number the queries and keys of a causal mask, which attention can then work out by itself.
Rewrite multiply_repeated_terms(Node& node, Context& /*context*/) {
  const auto* kernel = node.as<op::Kernel>();
  if (!kernel || kernel->function.name != "cumulative_sum" || node.types[0].dtype != DType::i64) return no_match();
  const Value x = node.inputs[0];
  const Dim &length = kernel->arguments[0], &inner = kernel->arguments[1];
  const Dim &is_exclusive = kernel->arguments[2], &is_reversed = kernel->arguments[3];
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_summed = x.dim(axis) == length && product({x.shape().begin() + axis + 1, x.shape().end()}) == inner;
    if (!is_summed || !repeats_along(x, axis)) continue;
    const Value counts = iota(*node.graph, length) + (is_exclusive == 1 ? 0 : 1);
    Shape shape(x.rank(), 1);
    shape[axis] = length;
    return x * reshape(is_reversed == 1 ? flip(counts, 0) : counts, shape);
  }
  return no_match();
}

}  // namespace

Rules indices() {
  return {{"scatter whole rows", scatter_whole_rows},
          {"check indices as a vector", check_indices_as_a_vector},
          {"compare positions as floats", compare_positions_as_floats},
          {"choose between floats", choose_between_floats},
          {"count in floats", count_in_floats},
          {"multiply repeated terms", multiply_repeated_terms}};
}

}  // namespace sofie::rules
