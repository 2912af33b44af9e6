// Joins maps, so that what lies between them never reaches memory.
#include <algorithm>

#include "compiler/ir/expr.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

// Beyond these, pointers and values no longer fit in registers, and compile time grows.
constexpr std::size_t most_inputs = 18, most_terms = 96;

bool does_float_arithmetic(const Expr& expr) {
  return std::any_of(expr.terms.begin(), expr.terms.end(),
                     [](const Expr::Term& term) { return has_vectors(term.type) && term.fn > Fn::bit_cast; });
}

bool could_finish_product(Value x) {
  const auto is_open = [](Value y) { return y.uses() == 1 && (is_product(y) || could_finish_product(y)); };
  return match(x, Fn::add, is_open) || match(x, Fn::at_least, is_open) || match(x, Fn::at_most, is_open);
}

bool has_erf(Value x) {
  return std::ranges::any_of(made_by<op::Map>(x)->expr.terms,
                             [](const Expr::Term& term) { return term.fn == Fn::erf; });
}

/// Whether a map makes floats of bytes in less time than reading those floats would take.
bool is_dequantiser(Value x) {
  constexpr std::size_t most_steps = 6;
  const Expr& expr = made_by<op::Map>(x)->expr;
  const Values& inputs = x.node().inputs;
  const auto is_bytes = [](Value input) { return is_byte(input.dtype()); };
  return x.dtype() == DType::f32 && expr.terms.size() <= most_steps && !is_costly(expr) &&
         std::ranges::any_of(inputs, is_bytes) &&
         std::ranges::all_of(inputs, [&](Value input) { return is_bytes(input) || made_by<op::Broadcast>(input); });
}

// Which two maps may be joined.
bool any_maps(Value /*first*/, Value /*second*/) { return true; }
bool no_finishes(Value first, Value second) { return !could_finish_product(first) && !could_finish_product(second); }
bool around_erf(Value first, Value second) {
  return has_erf(first) || (has_erf(second) && !could_finish_product(first));
}

template <bool (*may_join)(Value, Value)>
Rewrite fuse_maps(Node& node, Context& context) {
  const auto* consumer = node.as<op::Map>();
  for (std::size_t i = 0; consumer && i < node.inputs.size(); ++i) {
    const Value between = node.inputs[i];
    const auto* producer = made_by<op::Map>(between);
    // Work on weights alone is done only once.
    if (!producer || is_live(between) != is_live(node.result())) continue;
    if (!context.is_private(between) && !is_dequantiser(between)) continue;
    if (!may_join(between, node.result())) continue;

    Expr expr;
    Values inputs;
    const auto operand = [&](Value x) { return expr.add_operand(place_in(inputs, x), x.dtype()); };
    std::vector<int> inner, outer;
    for (const Value x : between.node().inputs) inner.push_back(operand(x));
    const int result = expr.add_all(producer->expr, inner);
    for (const Value x : node.inputs) outer.push_back(x == between ? result : operand(x));
    expr = expr.rooted_at(expr.add_all(consumer->expr, outer));

    const auto is_fast = [](const Expr& part) {
      return is_table(part) || (lane_type(part) && does_float_arithmetic(part));
    };
    const bool slows_down = !lane_type(expr) && !is_table(expr) &&
                            (is_fast(producer->expr) || is_fast(consumer->expr)) && between.size().bounds().high > 4;
    if (!slows_down && inputs.size() <= most_inputs && expr.terms.size() <= most_terms)
      return node.graph->add(op::Map{std::move(expr)}, inputs, node.types[0]);
  }
  return no_match();
}

/// As in pairwise distances: the [n, n, d] differences are never built, and vectors run along n.
Rewrite unroll_short_reduction(Node& node, Context& context) {
  constexpr std::int64_t longest = 8;
  const auto* reduce = node.as<op::Reduce>();
  // ONNX gives a reduction no order, so this one may reach a step. It is not that of --reference, though.
  if (!reduce || !has_vectors(node.types[0].dtype) || context.target.has_plain_loops() || context.target.as_written)
    return no_match();
  const Value x = node.inputs[0];
  const std::int64_t length = x.dim(reduce->axis).constant().value_or(0);
  if (!made_by<op::Map>(x) || !context.is_private(x) || reduce->axis != x.rank() - 1 || length < 1 || length > longest)
    return no_match();
  const Values& inputs = x.node().inputs;
  if (!std::all_of(inputs.begin(), inputs.end(), [](Value input) { return made_by<op::Broadcast>(input); }))
    return no_match();

  constexpr Fn functions[] = {Fn::add, Fn::multiply, Fn::maximum, Fn::minimum};
  Value total;
  for (std::int64_t i = 0; i < length; ++i) {
    Values picked;
    for (const Value input : inputs) picked.push_back(pick(input, -1, i));
    const Value term = with_inputs(x.node(), picked, node.types[0].shape);
    total = total ? apply(functions[static_cast<int>(reduce->reduction)], {total, term}) : term;
  }
  return total;
}

}  // namespace

Rules fusion() { return {{"fuse maps", fuse_maps<any_maps>}, {"unroll a short reduction", unroll_short_reduction}}; }

Rules fusion_around_erf() { return {{"fuse maps", fuse_maps<around_erf>}}; }

Rules fusion_before_finishes() {
  return {{"fuse maps", fuse_maps<no_finishes>}, {"unroll a short reduction", unroll_short_reduction}};
}

}  // namespace sofie::rules
