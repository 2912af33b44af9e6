// Recognises attention: a product, any maps of its result, a softmax and a second product.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// A layer's matrix of weights makes no keys, and no values.
bool is_product_of_heads(Value x) {
  const auto* product = made_by<op::MatMul>(x);
  return product && x.node().inputs.size() == 2 && !product->finish.clamps() && x.rank() >= 2 &&
         x.dtype() == DType::f32 && (x.node().inputs[1].rank() > 2 || is_live(x.node().inputs[1]));
}

/// Exporters merge and split the axes of the batch and the heads as they go.
bool regroups_heads(Value x) {
  return made_by<op::Reshape>(x) && x.rank() >= 2 && source(x).rank() >= 2 && source(x).dim(-1) == x.dim(-1) &&
         source(x).dim(-2) == x.dim(-2);
}

/// Of where(is_nan(x), 0, x), which PyTorch puts after the softmax.
Value without_nans(Value weights) {
  const auto sides = match(weights, Fn::select);
  if (!sides || !(*sides)[0].value || (*sides)[1].value || (*sides)[1].number != 0) return {};
  const Value is_nan = (*sides)[0].value, x = (*sides)[2].value;
  const auto* test = made_by<op::Map>(is_nan);
  const bool tests_x =
      test && test->expr.terms.size() == 2 && test->expr.root().fn == Fn::is_nan && source(is_nan) == x;
  return tests_x ? x : Value();
}

/// From x back to a product, through maps and regroupings. Empty if there is no such way.
Values way_to_product(Value x, int reach = 12) {
  if (is_product_of_heads(x)) return {x};
  if (reach == 0 || x.dtype() != DType::f32 || !(made_by<op::Map>(x) || regroups_heads(x))) return {};
  for (const Value input : x.node().inputs) {
    Values way = way_to_product(input, reach - 1);
    if (way.empty()) continue;
    way.push_back(x);
    return way;
  }
  return {};
}

/// With the batch axes of `shape`.
Value regrouped(Value x, Shape shape) {
  std::copy(x.shape().end() - 2, x.shape().end(), shape.end() - 2);
  return x.rank() == 2 ? broadcast_to(x, shape) : reshape(x, shape);
}

/// What lies between a softmax and the product that takes its result.
struct Weights {
  explicit Weights(Value x) : origin(x), is_shared(x.uses() > 1) {
    for (;;) {
      const Value dirty = without_nans(origin);
      if (!dirty && !regroups_heads(origin)) return;
      drops_nans = drops_nans || dirty;
      origin = dirty ? dirty : source(origin);
      is_shared = is_shared || origin.uses() > (dirty ? 2 : 1);
    }
  }

  Value origin;
  bool is_shared, drops_nans = false;
};

bool is_softmax(Value x) { return made_by<op::Softmax>(x) && !made_by<op::Softmax>(x)->logarithm; }

Rewrite recognise_attention(Node& node, Context& context) {
  if (!node.is<op::MatMul>() || !is_product_of_heads(node.result()) || !context.target.has_tuned_products())
    return no_match();
  const Weights weights(node.inputs[0]);
  if (made_by<op::Map>(weights.origin) && std::ranges::any_of(weights.origin.node().inputs, is_softmax))
    return declined("the weights are changed after the softmax, in " + place_of(weights.origin.node()));
  const Values way = is_softmax(weights.origin) ? way_to_product(source(weights.origin)) : Values{};
  if (way.empty()) return no_match();
  if (weights.is_shared || !std::ranges::all_of(way, [&](Value x) { return context.is_private(x); }))
    return declined("the scores or the weights are used elsewhere too");

  // Whatever repeats along an axis can be split into finer ones without a copy.
  const Shape shape = std::ranges::max(way, {}, &Value::rank).shape();
  const Values& factors = way[0].node().inputs;
  Values inputs{regrouped(factors[0], shape), regrouped(factors[1], shape), regrouped(node.inputs[1], shape)}, masks;
  Expr scores;
  int score = scores.add_operand(0, DType::f32);
  for (std::size_t i = 1; i < way.size(); ++i) {
    const auto* map = made_by<op::Map>(way[i]);
    if (!map) continue;
    std::vector<int> operands;
    for (const Value x : way[i].node().inputs)
      operands.push_back(x == way[i - 1] ? score : scores.add_operand(1 + place_in(masks, x), x.dtype()));
    score = scores.add_all(map->expr, operands);
  }
  if (!is_vectorisable(scores)) return declined("the scores pass through another number type");
  for (const Value mask : masks) inputs.push_back(reshape(mask, shape));

  const bool divides_first = context.rounding.to_changing(node.result()).has_value();
  Type type{DType::f32, shape};
  type.shape.back() = node.types[0].shape.back();
  const op::Attention attention{scores.rooted_at(score), weights.drops_nans, divides_first};
  return reshape(node.graph->add(attention, inputs, type), node.types[0].shape);
}

}  // namespace

Rules attention() { return {{"recognise attention", recognise_attention}}; }

}  // namespace sofie::rules
