// Arithmetic, comparisons and logic, element by element.
#include <limits>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

/// Before opset 7, the attribute `axis` says where the axes of the second operand start among those of the first.
Value second_operand(Node& n) {
  if (n.input_count() > 2) throw invalid("it takes two inputs, not {}", n.input_count());
  const Value a = n.input(0), b = n.input(1);
  if (n.opset() >= 7) return b;
  const bool broadcasts = n.flag("broadcast");
  const auto axis = n.optional_attr<std::int64_t>("axis");
  return broadcasts && axis ? padded_to_rank(b, a.rank() - a.axis(*axis)) : b;
}

Values import_binary(Node& n, Fn function) { return {apply(function, {n.input(0), second_operand(n)})}; }

Importer unary(Fn function) {
  return [function](Node& n) { return Values{apply(function, {n.input(0)})}; };
}

Importer binary(Fn function) {
  return [function](Node& n) { return import_binary(n, function); };
}

Importer swapped(Fn function) {
  return [function](Node& n) { return Values{apply(function, {second_operand(n), n.input(0)})}; };
}

/// The IR's logic is also bitwise, so it would take the integers that these operators do not.
Importer of_bools(Importer import) {
  return [import = std::move(import)](Node& n) {
    if (n.input(0).dtype() != DType::boolean)
      throw invalid("input '{}' must be bool, not {}", n.input_name(0), name_of(n.input(0).dtype()));
    return import(n);
  };
}

Value fold_inputs(Node& n, Fn function) {
  Value result = n.input(0);
  for (int i = 1; i < n.input_count(); ++i) result = apply(function, {result, n.input(i)});
  return result;
}

Importer variadic(Fn function) {
  return [function](Node& n) { return Values{fold_inputs(n, function)}; };
}

Values import_pow(Node& n) {
  const Value base = n.input(0), exponent = second_operand(n);
  const auto power = [&](Value x) { return apply(Fn::pow, {x, cast(exponent, x.dtype())}); };
  return {is_float(exponent.dtype()) ? through_floats(base, power) : power(base)};
}

Values import_bit_shift(Node& n) {
  if (!n.has_attr("direction")) throw invalid("the attribute 'direction' is missing");
  return import_binary(n, n.choice("direction", {"LEFT", "RIGHT"}) == 0 ? Fn::shift_left : Fn::shift_right);
}

Values import_is_inf(Node& n) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value x = float_input(n, 0);
  const bool negative = n.flag("detect_negative", true), positive = n.flag("detect_positive", true);
  if (negative && positive) return {apply(Fn::is_inf, {x})};
  if (negative || positive) return {equal(x, positive ? infinity : -infinity)};
  return {full(n.graph(), {DType::boolean, x.shape()}, 0)};
}

Values import_clip(Node& n) {
  constexpr float largest_float = std::numeric_limits<float>::max();
  if (n.opset() < 11) {
    if (n.input_count() > 1) throw invalid("before opset 11, 'min' and 'max' are attributes and not inputs");
    return {clamp(float_input(n, 0), n.float_attr("min", -largest_float), n.float_attr("max", largest_float))};
  }
  // A missing bound is the largest finite value, which matters only for floats.
  Value x = n.input(0);
  const double largest = x.dtype() == DType::f64 ? std::numeric_limits<double>::max() : largest_float;
  if (n.has_input(1) || is_float(x.dtype())) x = at_least(x, n.has_input(1) ? Operand(scalar_input(n, 1)) : -largest);
  if (n.has_input(2) || is_float(x.dtype())) x = at_most(x, n.has_input(2) ? Operand(scalar_input(n, 2)) : largest);
  return {x};
}

void add_arithmetic(Registry& registry) {
  const std::string zero_divisor = "An integer divided by zero gives 0.";
  registry.add("Add", binary(Fn::add));
  registry.add("Sub", binary(Fn::subtract));
  registry.add("Mul", binary(Fn::multiply));
  registry.add("Div", binary(Fn::divide), Halves::widened, zero_divisor);
  registry.add(
      "Mod", [](Node& n) { return import_binary(n, n.flag("fmod") ? Fn::remainder : Fn::modulo); }, Halves::widened,
      zero_divisor);
  registry.add("Pow", import_pow);
  registry.add("Sum", variadic(Fn::add));
  registry.add("Min", variadic(Fn::minimum));
  registry.add("Max", variadic(Fn::maximum));
  registry.add("Mean", [](Node& n) { return Values{fold_inputs(n, Fn::add) / n.input_count()}; });
  registry.add("Clip", import_clip);
  registry.add("Reciprocal", [](Node& n) { return Values{1 / float_input(n, 0)}; });
  registry.add("Erf",
               [](Node& n) { return Values{through_floats(n.input(0), [](Value x) { return apply(Fn::erf, {x}); })}; });

  const std::pair<const char*, Fn> functions[] = {
      {"Neg", Fn::negate},       {"Abs", Fn::abs},     {"Sign", Fn::sign},  {"Floor", Fn::floor}, {"Ceil", Fn::ceil},
      {"Round", Fn::round_even}, {"Sqrt", Fn::sqrt},   {"Exp", Fn::exp},    {"Log", Fn::log},     {"Sin", Fn::sin},
      {"Cos", Fn::cos},          {"Tan", Fn::tan},     {"Asin", Fn::asin},  {"Acos", Fn::acos},   {"Atan", Fn::atan},
      {"Sinh", Fn::sinh},        {"Cosh", Fn::cosh},   {"Tanh", Fn::tanh},  {"Asinh", Fn::asinh}, {"Acosh", Fn::acosh},
      {"Atanh", Fn::atanh},      {"Expm1", Fn::expm1}, {"Log1p", Fn::log1p}};
  for (const auto& [name, function] : functions) registry.add(name, unary(function));
}

void add_comparisons(Registry& registry) {
  registry.add("Equal", binary(Fn::equal));
  registry.add("Less", binary(Fn::less));
  registry.add("LessOrEqual", binary(Fn::less_equal));
  registry.add("Greater", swapped(Fn::less));
  registry.add("GreaterOrEqual", swapped(Fn::less_equal));
  registry.add("IsNaN", unary(Fn::is_nan));
  registry.add("IsInf", import_is_inf);
}

void add_logic(Registry& registry) {
  registry.add("And", of_bools(binary(Fn::both)));
  registry.add("Or", of_bools(binary(Fn::either)));
  registry.add("Xor", of_bools(binary(Fn::differ)));
  registry.add("Not", of_bools(unary(Fn::invert)));
  registry.add("BitwiseAnd", binary(Fn::both));
  registry.add("BitwiseOr", binary(Fn::either));
  registry.add("BitwiseXor", binary(Fn::differ));
  registry.add("BitwiseNot", unary(Fn::invert));
  registry.add("BitShift", import_bit_shift);
  registry.add("Where", [](Node& n) { return Values{where(n.input(0), n.input(1), n.input(2))}; });
}

}  // namespace

void add_elementwise(Registry& registry) {
  add_arithmetic(registry);
  add_comparisons(registry);
  add_logic(registry);
}

}  // namespace sofie::onnx
