// Recovers a softmax from its usual long form, so that attention finds it. Any other form ends as a row program.
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

// Each of these gives an empty Value if it does not match, and passes one on.

/// The numbers of the rows may be reshaped at any point. That keeps their order, and so which row each belongs to.
Value unshaped(Value x) { return x && made_by<op::Reshape>(x) ? source(x) : x; }

/// Of a broadcast of one number per row.
Value per_row(Value x) {
  if (!x || !repeats_along(x, -1)) return {};
  return std::equal(x.shape().begin(), x.shape().end() - 1, source(x).shape().begin()) ? unshaped(source(x)) : Value();
}

/// What was reduced along its last axis.
Value reduced(Value x, Reduction reduction) {
  const Value result = unshaped(x);
  const auto* op = result ? made_by<op::Reduce>(result) : nullptr;
  return op && op->reduction == reduction && op->axis == result.rank() ? source(result) : Value();
}

Value operand(Value x, Fn fn, int i = 0) {
  const auto operands = x ? match(x, fn) : std::nullopt;
  return operands ? (*operands)[i].value : Value();
}

/// (numerator, denominator per row), also where the reciprocal is taken first.
std::pair<Value, Value> row_quotient(Value x) {
  if (const Value denominator = per_row(operand(x, Fn::divide, 1))) return {operand(x, Fn::divide), denominator};
  for (int side = 0; side < 2; ++side) {
    const Value factor = per_row(operand(x, Fn::multiply, side));
    const auto reciprocal = factor ? match(factor, Fn::divide) : std::nullopt;
    if (reciprocal && !(*reciprocal)[0].value && (*reciprocal)[0].number == 1)
      return {operand(x, Fn::multiply, 1 - side), (*reciprocal)[1].value};
  }
  return {};
}

/// Of x - max(x).
Value unshifted(Value shifted) {
  const Value x = operand(shifted, Fn::subtract);
  return x && reduced(per_row(operand(shifted, Fn::subtract, 1)), Reduction::maximum) == x ? x : Value();
}

/// A softmax subtracts the maximum itself, with the same bits.
Rewrite drop_shift(Node& node, Context& /*context*/) {
  const Value x = node.is<op::Softmax>() ? unshifted(node.inputs[0]) : Value();
  return x ? with_inputs(node, {x}, x.shape()) : no_match();
}

Rewrite recover_softmax(Node& node, Context& context) {
  const auto [powers, total] = row_quotient(node.result());
  const Value x = unshifted(operand(powers, Fn::exp));
  if (!x || reduced(total, Reduction::sum) != powers) return no_match();
  return context.if_rounding_may_change(node, softmax(x, -1));
}

}  // namespace

Rules long_softmax() {
  return {{"recover a softmax", recover_softmax}, {"drop the shift before a softmax", drop_shift}};
}

}  // namespace sofie::rules
