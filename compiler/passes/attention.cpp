// Recognises attention, once scales have become maps and the mask an addend.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

bool is_batched_product(Value x) { return made_by<op::MatMul>(x) && x.node().inputs[1].rank() > 2; }

/// (q k) * s -> (q * s) k: there are far fewer queries' elements than scores.
Rewrite scale_queries(Node& node, Context& context) {
  for (const Fn fn : {Fn::multiply, Fn::divide}) {
    const auto found =
        match(node.result(), fn, [&](Value x) { return is_batched_product(x) && context.is_private(x); });
    if (!found || found->second.value || made_by<op::MatMul>(found->first)->finish != op::Finish{}) continue;
    const Values& factors = found->first.node().inputs;
    const bool is_shallow =
        factors[0].dim(-1).is_constant() && !proves(less_equal(factors[1].dim(-1), factors[0].dim(-1)));
    if (!is_shallow) continue;
    if (!is_live(factors[1]))
      if (const Objection objection = context.rounding.to_changing_weights(found->first.node()))
        return declined(*objection);
    return context.if_rounding_may_change(node, matmul(apply(fn, {factors[0], found->second}), factors[1]));
  }
  return no_match();
}

/// The x of where(is_nan(x), 0, x), which PyTorch puts after the softmax.
Value without_nans(Value weights, const Context& context) {
  const auto* map = made_by<op::Map>(weights);
  if (!map || weights.node().inputs.size() != 1 || !context.is_private(weights)) return {};
  Expr expected;
  const int x = expected.add_operand(0, DType::f32), is_nan = expected.add({Fn::is_nan, DType::boolean, {x}});
  expected.add({Fn::select, DType::f32, {is_nan, expected.add_constant(Tensor::scalar(DType::f32, 0)), x}});
  return map->expr == expected ? source(weights) : Value();
}

Rewrite recognise_attention(Node& node, Context& context) {
  if (!is_batched_product(node.result()) || node.types[0].dtype != DType::f32 ||
      node.as<op::MatMul>()->finish != op::Finish{})
    return no_match();
  if (!context.target.has_tuned_products()) return no_match();
  const Value cleaned = without_nans(node.inputs[0], context), weights = cleaned ? cleaned : node.inputs[0];
  const auto* softmax = made_by<op::Softmax>(weights);
  if (!softmax || softmax->logarithm) return no_match();
  const Value scores = source(weights);
  if (made_by<op::Map>(scores) && std::ranges::any_of(scores.node().inputs, is_batched_product))
    return declined("more is done to the scores than adding one mask, in " + place_of(scores.node()));
  if (!is_batched_product(scores)) return no_match();
  if (!context.is_private(weights) || !context.is_private(scores))
    return declined("the attention's weights are used elsewhere too");
  const op::Finish& finish = made_by<op::MatMul>(scores)->finish;
  if (finish.clamps() || (finish.has_bias && finish.has_addend))
    return declined("more is done to the scores than adding one mask");

  const Values& factors = scores.node().inputs;
  Values inputs{factors[0], factors[1], node.inputs[1]};
  if (factors.size() > 2) inputs.push_back(broadcast_to(factors[2], scores.shape()));
  return node.graph->add(op::Attention{bool(cleaned)}, inputs, node.types[0]);
}

}  // namespace

Rules scaled_scores() { return {{"scale the queries", scale_queries}}; }

Rules attention() { return {{"recognise attention", recognise_attention}}; }

}  // namespace sofie::rules
