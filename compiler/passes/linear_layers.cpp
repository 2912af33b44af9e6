// Saves products with weights by moving them past what is linear too: another such product, a scale
// and shift, or a sum over rows.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// x weights + bias, where only x depends on the inputs.
struct LinearLayer {
  Value x, weights, bias;

  double inputs() const { return estimate(weights.dim(0)); }
  double outputs() const { return estimate(weights.dim(1)); }
};

std::optional<LinearLayer> as_linear_layer(Value y, const Context& context) {
  const auto* product = made_by<op::MatMul>(y);
  if (!product || !is_live(y) || !has_vectors(y.dtype()) || context.target.has_plain_loops()) return std::nullopt;
  const op::Finish& finish = product->finish;
  const Values& inputs = y.node().inputs;
  if (finish.clamps() || finish.has_addend || finish.is_exact || inputs[1].rank() != 2 ||
      std::any_of(inputs.begin() + 1, inputs.end(), is_live))
    return std::nullopt;
  return LinearLayer{inputs[0], inputs[1], finish.has_bias ? inputs[2] : Value()};
}

/// To giving the result of `node` without ever having that of the layer, its input y.
Objection to_bypassing(Node& node, Value y, const LinearLayer& layer, Context& context) {
  if (Objection objection = context.rounding.to_changing(node.result())) return objection;
  if (Objection objection = context.rounding.to_inexact_method(y.node())) return objection;
  return layer.bias ? context.rounding.to_moving_past(layer.bias) : std::nullopt;
}

/// Weights that may not be read pass.
bool may_overflow_or_vanish(Value weights, Context& context) {
  const std::optional<Tensor> known = context.known.tensor(weights);
  double largest = known ? 0 : 1;
  for (const double weight : known ? known->doubles() : std::vector<double>{})
    largest = std::max(largest, std::abs(weight));
  return !(largest > 1e-9 && largest < 1e9);
}

/// As where an embedding without an activation feeds the first layer.
Rewrite merge_linear_layers(Node& node, Context& context) {
  const auto second = node.is<op::MatMul>() ? as_linear_layer(node.result(), context) : std::nullopt;
  const auto first = second && !second->bias ? as_linear_layer(second->x, context) : std::nullopt;
  if (!first) return no_match();
  const double merged = first->inputs() * second->outputs();
  const double apart = first->outputs() * (second->outputs() + (context.is_private(second->x) ? first->inputs() : 0));
  constexpr double most_terms = 1 << 26;  // Of the product of the weights, which the compiler may have to take.
  const bool is_narrow =
      puts_narrow_first(first->weights, context.target) || puts_narrow_first(second->weights, context.target);
  // The merged weights are floats.
  if (merged > (is_narrow ? 0.25 : 0.75) * apart || merged * first->outputs() > most_terms) return no_match();
  if (const Objection objection = to_bypassing(node, second->x, *first, context)) return declined(*objection);
  if (const Objection objection = context.rounding.to_inexact_method(node)) return declined(*objection);
  if (may_overflow_or_vanish(first->weights, context) || may_overflow_or_vanish(second->weights, context))
    return declined("the product of the weights could overflow or vanish");
  const Value y = matmul(first->x, matmul(first->weights, second->weights));
  return first->bias ? y + matmul(first->bias, second->weights) : y;
}

/// x scale + shift, with one of each per column. Either may be missing.
struct Affine {
  Value x, scale, shift;
};

/// Whether x may be large through a sum with a weight, which has since been clamped, scaled or moved about.
bool may_hold_large_addend(Quantity x) {
  Ranges ranges;
  std::set<Quantity> seen;
  for (std::vector<Quantity> pending{x}; !pending.empty();) {
    const Quantity next = pending.back();
    pending.pop_back();
    if (!next.is_live() || !seen.insert(next).second || ranges.of(next).magnitude() <= large_addend) continue;
    const Node& node = next.node();
    // What comes out of a branch or a loop is not followed.
    if (fixed_addend(next) || !node.blocks.empty()) return true;
    if (node.is<op::MatMul>() || node.is<op::Conv>() || node.is<op::Normalize>() || node.is<op::Attention>() ||
        node.is<op::Softmax>())
      continue;
    const std::vector<Quantity> earlier =
        next.term() ? next.args() : std::vector<Quantity>(node.inputs.begin(), node.inputs.end());
    pending.insert(pending.end(), earlier.begin(), earlier.end());
  }
  return false;
}

/// Whether `sum`, which adds `row` to x, may end one that rounds, such as (y + 1.5 * 2^23) - 1.5 * 2^23. A weight file
/// hides the sizes, so only the name of the operator tells a batch normalisation from that.
bool may_undo_large_addend(const Node& sum, Value x, Value row) {
  const auto normalises = [&](int origin) { return sum.graph->sources[origin].op_type == "BatchNormalization"; };
  return row.node().stage == Stage::weights_loaded && std::ranges::none_of(sum.origins, normalises) &&
         may_hold_large_addend(x);
}

/// Takes the function that gave `affine.x` into the scale and the shift, if it is one with a vector of weights.
bool extend(Affine& affine, Context& context) {
  if (!context.is_private(affine.x)) return false;
  for (const Fn fn : {Fn::add, Fn::subtract, Fn::multiply}) {
    const auto found = match(affine.x, fn, [](Value x) { return is_live(x) && !made_by<op::Broadcast>(x); });
    const std::optional<Value> row =
        found ? row_vector(affine.x.graph(), found->second, affine.x.type()) : std::nullopt;
    if (!row || is_live(*row)) continue;
    if (fn == Fn::multiply) {
      if (may_overflow_or_vanish(*row, context)) return false;
      affine.scale = affine.scale ? affine.scale * *row : *row;
    } else {
      if (context.rounding.to_moving_past(*row) || may_undo_large_addend(affine.x.node(), found->first, *row))
        return false;
      const Value term = affine.scale ? *row * affine.scale : *row;
      affine.shift = affine.shift ? apply(fn, {affine.shift, term}) : fn == Fn::add ? term : -term;
    }
    affine.x = found->first;
    return true;
  }
  return false;
}

/// As where a batch normalisation follows the activation, and so cannot go into the layer before it.
Rewrite fold_affine_into_next_layer(Node& node, Context& context) {
  const auto layer = node.is<op::MatMul>() ? as_linear_layer(node.result(), context) : std::nullopt;
  // Beside a wider layer the map costs next to nothing.
  if (!layer || layer->bias || layer->weights.uses() > 1 || layer->outputs() > 256 || layer->inputs() > 1024 ||
      puts_narrow_first(layer->weights, context.target))
    return no_match();
  Affine affine{layer->x, {}, {}};
  while (extend(affine, context)) {
  }
  if (affine.x == layer->x || context.rounding.is_raw(affine.x)) return no_match();
  if (const Objection objection = context.rounding.to_inexact_method(node)) return declined(*objection);
  const Value y = matmul(affine.x, affine.scale ? layer->weights * unsqueeze(affine.scale, 1) : layer->weights);
  return affine.shift ? y + matmul(affine.shift, layer->weights) : y;
}

/// The last layer of a graph network's messages is taken once per node, and that of a set network once per set.
Rewrite multiply_after_summing(Node& node, Context& context) {
  const auto* scatter_op = node.as<op::Scatter>();
  const auto* reduce_op = node.as<op::Reduce>();
  if ((scatter_op ? scatter_op->reduction : reduce_op ? reduce_op->reduction : Reduction::replace) != Reduction::sum)
    return no_match();
  const Value rows = node.inputs.back(), total = node.result();
  const int axis = reduce_op ? reduce_op->axis : 0;
  const auto layer = context.is_private(rows) ? as_linear_layer(rows, context) : std::nullopt;
  if (!layer || axis == rows.rank() - 1) return no_match();
  if (scatter_op) {
    const std::optional<Tensor> start = uniform_value(node.inputs[0]);
    if (!start || start->double_at(0) != 0 || !outnumber(rows.dim(0), total.dim(0))) return no_match();
  }
  // Adding an element takes about as long as 16 multiply-adds of a tile.
  if (layer->inputs() > layer->outputs() && layer->outputs() < 32) return no_match();
  if (context.rounding.is_raw(layer->x)) return declined("sums of the model's inputs could lose their differences");
  if (const Objection objection = to_bypassing(node, rows, *layer, context)) return declined(*objection);

  Graph& graph = *node.graph;
  const auto summed = [&](Value x) {
    if (reduce_op) return sum(x, {axis});
    Shape shape = x.shape();
    shape[0] = total.dim(0);
    return with_inputs(node, {full(graph, {rows.dtype(), shape}, 0), node.inputs[1], x}, shape);
  };
  const Value y = matmul(summed(layer->x), layer->weights);
  if (!layer->bias) return y;
  if (reduce_op) return y + from_dim(graph, rows.dim(axis), rows.dtype()) * layer->bias;
  Shape column(rows.rank(), 1);
  column[0] = rows.dim(0);
  return y + summed(full(graph, {rows.dtype(), column}, 1)) * layer->bias;
}

/// Only the right side of a product is packed, so that should be the small one. No bit changes.
Rewrite pack_the_smaller_side(Node& node, Context& context) {
  const auto* product = node.as<op::MatMul>();
  if (!product || product->finish != op::Finish{} || !has_vectors(node.types[0].dtype) ||
      !context.target.has_tuned_products() || context.target.is_gpu())
    return no_match();
  const Value a = node.inputs[0], b = node.inputs[1];
  if (a.rank() != 2 || !is_live(b) || !made_by<op::Transpose>(b) || estimate(a.dim(0)) > 16 || estimate(b.dim(1)) <= 64)
    return no_match();
  return transpose(matmul(source(b), transpose(a, {1, 0})), {1, 0});
}

}  // namespace

Rules linear_layers() {
  return {{"merge two linear layers", merge_linear_layers},
          {"fold a scale and shift into the next layer", fold_affine_into_next_layer},
          {"multiply after summing rows", multiply_after_summing},
          {"pack the smaller side", pack_the_smaller_side}};
}

}  // namespace sofie::rules
