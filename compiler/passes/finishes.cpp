// Lets a product or convolution do the elementwise work that follows it.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// A MatMul or Conv, taken apart to be rebuilt.
struct Product {
  explicit Product(Value result)
      : op(result.node().op), type(result.type()), x(source(result)), weights(result.node().inputs[1]) {
    if (finish().has_bias) bias = result.node().inputs[2];
    if (finish().has_addend) addend = result.node().inputs.back();
  }

  op::Finish& finish() {
    return std::holds_alternative<op::MatMul>(op) ? std::get<op::MatMul>(op).finish : std::get<op::Conv>(op).finish;
  }

  Value build() {
    finish().has_bias = bool(bias);
    finish().has_addend = bool(addend);
    Values inputs{x, weights, bias, addend};
    std::erase(inputs, Value());
    return x.graph().add(op, inputs, type);
  }

  Op op;
  Type type;
  Value x, weights, bias, addend;
};

/// An `fn` of a product that has not been clamped yet. One that nothing else uses is preferred.
std::optional<std::pair<Value, Operand>> match_product(Value result, Fn fn, bool is_exact, const Context& context) {
  const auto is_open = [&](Value x) {
    return is_product(x) && is_exact_product(x) == is_exact && is_live(x) &&
           (fn == Fn::at_most || !Product(x).finish().clamps());
  };
  const auto found = match(result, fn, [&](Value x) {
    return is_open(x) && context.is_private(x) && (fn != Fn::add || !Product(x).addend);
  });
  return found ? found : match(result, fn, is_open);
}

Rewrite used_elsewhere() { return declined("the product is also used as it is"); }

/// To changing the bias of `product` so that it gives the result of `node`.
Objection to_reordering(Node& node, Product& product, Context& context) {
  if (product.finish().is_exact) return "a product of integers keeps the order of its terms";
  if (Objection objection = context.rounding.to_changing(node.result())) return objection;
  for (const Value term : {product.bias, product.addend})
    if (Objection objection = term ? context.rounding.to_moving_past(term) : std::nullopt) return objection;
  return std::nullopt;
}

bool are_of_one_operator(const Node& a, const Node& b) {
  return std::ranges::find_first_of(a.origins, b.origins) != a.origins.end();
}

/// The product that x is. Or the one from which x subtracts a vector of a weight file, as a batch normalisation does:
/// `absorb_sum` has left that difference, since only the scale after it shows what it is.
std::optional<std::pair<Value, Value>> centred_product(Value x, const Context& context) {
  if (is_product(x) && is_live(x) && !Product(x).finish().clamps()) return std::pair(x, Value());
  const auto found = context.is_private(x) ? match_product(x, Fn::subtract, false, context) : std::nullopt;
  const std::optional<Value> mean = found ? row_vector(x.graph(), found->second, x.type()) : std::nullopt;
  if (!mean || is_live(*mean) || !Product(found->first).bias) return std::nullopt;
  return std::pair(found->first, *mean);
}

Rewrite fold_scale(Node& node, Context& context) {
  for (const Fn fn : {Fn::multiply, Fn::divide}) {
    const auto found = match(node.result(), fn, [&](Value x) { return centred_product(x, context).has_value(); });
    if (!found || found->second.value == found->first) continue;
    const auto [original, mean] = *centred_product(found->first, context);
    Product product(original);
    const std::optional<Value> scale = row_vector(*node.graph, found->second, product.type);
    if (!scale || is_live(*scale) || is_live(product.weights) || product.addend || product.finish().is_exact)
      return no_match();
    if (mean && !are_of_one_operator(found->first.node(), node)) return no_match();
    if (!context.is_private(original)) return used_elsewhere();
    // A convolution uses each weight so often that their size does not count.
    if (made_by<op::MatMul>(original) && puts_narrow_first(product.weights, context.target))
      return declined("the weights would no longer be narrow");
    if (const Objection objection = to_reordering(node, product, context)) return declined(*objection);
    if (const Objection objection = context.rounding.to_changing_weights(original.node())) return declined(*objection);
    if (const Objection objection = context.rounding.to_changing(original)) return declined(*objection);
    if (const std::optional<Tensor> known = context.known.tensor(*scale))
      for (const double factor : known->doubles())
        if (!(std::abs(factor) > 1e-18 && std::abs(factor) < 1e18) && !(factor == 0 && fn == Fn::multiply))
          return declined("the scale could make the weights overflow or vanish");
    product.weights = apply(fn, {product.weights, *scale});
    if (product.bias) product.bias = apply(fn, {mean ? product.bias - mean : product.bias, *scale});
    return product.build();
  }
  return no_match();
}

/// Whether the bias comes from a weight file, and `sum` is not the end of a batch normalisation that has scaled it.
bool is_unread(Value bias, const Node& sum) {
  if (!bias || bias.node().stage != Stage::weights_loaded) return false;
  return !(match(bias, Fn::multiply) || match(bias, Fn::divide)) || !are_of_one_operator(bias.node(), sum);
}

template <bool is_exact>
Rewrite absorb_sum(Node& node, Context& context) {
  for (const Fn fn : {Fn::add, Fn::subtract}) {
    const auto found = match_product(node.result(), fn, is_exact, context);
    if (!found || found->second.value == found->first) continue;
    if (!context.is_private(found->first)) return used_elsewhere();
    Product product(found->first);
    const Value other = found->second.value;
    std::optional<Value> row = row_vector(*node.graph, found->second, product.type);
    // With a single row everything is a row vector, but adding two of them would be a step of its own.
    if (other && is_live(other) && product.bias && !made_by<op::Broadcast>(other)) row.reset();

    // The bias is added first, so a row that follows another term changes the order of the sum.
    Objection objection;
    if (row && (product.bias || product.addend)) objection = to_reordering(node, product, context);
    if (row && !objection && is_unread(product.bias, node))
      objection = "the first bias, in the weight file, may be large";
    const bool fits_addend = fn == Fn::add && context.target.has_tuned_products() && other && !product.addend &&
                             !repeats_along(other, -1) &&
                             !(made_by<op::Conv>(found->first) && made_by<op::Broadcast>(other));
    if (row && !objection) {
      product.bias = product.bias ? apply(fn, {product.bias, *row}) : fn == Fn::add ? *row : -*row;
    } else if (fits_addend) {
      product.addend = other;
    } else {
      return declined(objection.value_or(""));
    }
    return product.build();
  }
  return no_match();
}

/// A product's limits are floats, and the largest may stand for none.
bool is_moderate_float(double limit) { return std::abs(limit) < 1e38 && static_cast<float>(limit) == limit; }

template <bool is_exact>
Rewrite absorb_clamp(Node& node, Context& context) {
  for (const Fn fn : {Fn::at_least, Fn::at_most}) {
    const auto found = match_product(node.result(), fn, is_exact, context);
    if (!found || found->second.value || std::isnan(found->second.number) || !context.target.has_tuned_products())
      continue;
    if (!context.is_private(found->first)) return used_elsewhere();
    if (node.types[0].dtype == DType::f64 && !is_moderate_float(found->second.number)) continue;
    Product product(found->first);
    float& limit = fn == Fn::at_least ? product.finish().low : product.finish().high;
    const auto given = static_cast<float>(found->second.number);
    limit = fn == Fn::at_least ? given : std::min(limit, given);
    return product.build();
  }
  return no_match();
}

}  // namespace

Rules finishes() {
  return {{"fold a scale into the weights", fold_scale},
          {"add within the product", absorb_sum<false>},
          {"clamp within the product", absorb_clamp<false>}};
}

Rules exact_finishes() {
  return {{"add within the product", absorb_sum<true>}, {"clamp within the product", absorb_clamp<true>}};
}

}  // namespace sofie::rules
