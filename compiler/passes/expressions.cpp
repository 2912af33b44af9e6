// Simplifies the expression of one map. Only powers and GELU can change a result's bits.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

using Term = Expr::Term;

/// Whether every value of `from` survives in `to`.
bool widens(DType from, DType to) {
  if (from == DType::boolean || from == to) return true;
  if (is_float(to)) return !is_half(to) && size_of(from) < size_of(to);
  return is_integer(from) && size_of(from) < size_of(to) && (is_unsigned(from) || !is_unsigned(to));
}

/// Copies an expression term by term, simplifying as it goes.
class Simplifier {
 public:
  explicit Simplifier(const RoundingGuard& rounding) : rounding_(rounding) {}

  Expr expr;
  Objection objection;  ///< To something that would have been simpler.

  /// `original` is the term in the map that it comes from.
  int copy(const Term& term, Quantity original) {
    original_ = original;
    return add(term);
  }

 private:
  int add(const Term& term) {
    if (const std::optional<int> simpler = simplify(term)) return *simpler;
    return expr.add(term);
  }

  bool may_round_differently() {
    const Objection found = rounding_.to_changing(*original_);
    if (found) objection = found;
    return !found;
  }

  std::optional<int> simplify(const Term& term) {
    const std::vector<int>& x = term.args;
    switch (term.fn) {
      case Fn::cast:
        return simplify_cast(term);
      case Fn::add:
        return is_integer(term.type) && is(x[1], 0) ? std::optional(x[0]) : std::nullopt;
      case Fn::subtract:
        return is(x[1], 0) && at(x[1]).payload == 0 ? std::optional(x[0]) : std::nullopt;
      case Fn::multiply:
        return is(x[1], 1) ? x[0] : is(x[0], 1) ? x[1] : recognise_gelu(term);
      case Fn::divide:
        return simplify_division(term);
      case Fn::pow:
        return simplify_power(term);
      case Fn::maximum:
        return is(x[1], -INFINITY) ? x[0] : is(x[0], -INFINITY) ? std::optional(x[1]) : std::nullopt;
      case Fn::select:
        return number(x[0]) ? std::optional(x[is(x[0], 0) ? 2 : 1]) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  std::optional<int> simplify_cast(const Term& term) {
    const Term inner = at(term.args[0]);
    if (inner.type == term.type) return term.args[0];
    if (inner.fn != Fn::cast || !widens(at(inner.args[0]).type, inner.type)) return std::nullopt;
    // A float saturates on its way to an integer, where an integer wraps.
    const DType first = at(inner.args[0]).type;
    if (is_integer(first) && is_float(inner.type) && is_integer(term.type) && !widens(first, term.type))
      return std::nullopt;
    return add({Fn::cast, term.type, inner.args});
  }

  std::optional<int> simplify_division(const Term& term) {
    if (is(term.args[1], 1)) return term.args[0];
    int exponent = 0;
    const double divisor = number(term.args[1]).value_or(0);
    if (!is_float(term.type) || std::abs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent) > 100)
      return std::nullopt;
    return add({Fn::multiply, term.type, {term.args[0], constant(term.type, 1 / divisor)}});
  }

  std::optional<int> simplify_power(const Term& term) {
    const double exponent = number(term.args[1]).value_or(0);
    const int x = term.args[0];
    const auto call = [&](Fn fn, std::vector<int> args) {
      return add({fn, gives_bool(fn) ? DType::boolean : term.type, std::move(args)});
    };
    if (exponent == 1) return x;
    // A square, a root and a reciprocal round once, and correctly.
    const bool rounds_twice = is_float(term.type) && (exponent == 3 || exponent == 4 || exponent == -0.5);
    if (rounds_twice && !may_round_differently()) return std::nullopt;
    if (exponent == 2 || exponent == 3 || exponent == 4) {
      const int square = call(Fn::multiply, {x, x});
      return exponent == 2 ? square : call(Fn::multiply, {square, exponent == 3 ? x : square});
    }
    if (!is_float(term.type) || (exponent != -1 && std::abs(exponent) != 0.5)) return std::nullopt;
    int result = x;
    if (exponent != -1) {
      // Unlike a root, the power is positive at -0 and at minus infinity.
      const int radicand = call(Fn::select, {call(Fn::is_inf, {x}), call(Fn::abs, {x}), x});
      result = call(Fn::abs, {call(Fn::sqrt, {radicand})});
    }
    return exponent > 0 ? result : call(Fn::divide, {constant(term.type, 1), result});
  }

  /// x * 0.5 * (1 + erf(x / sqrt 2)), with the three factors in any order.
  std::optional<int> recognise_gelu(const Term& term) {
    for (int side = 0; side < 2 && has_vectors(term.type); ++side) {
      const Term& inner = at(term.args[side]);
      if (inner.fn != Fn::multiply) continue;
      std::vector<int> factors{inner.args[0], inner.args[1], term.args[1 - side]};
      std::sort(factors.begin(), factors.end());
      do {
        const auto erf = other_operand(factors[2], Fn::add, 1);
        if (!is(factors[1], 0.5) || !erf || at(*erf).fn != Fn::erf) continue;
        const int scaled = at(*erf).args[0];
        if (other_operand(scaled, Fn::divide, std::sqrt(2.0)) == factors[0] ||
            other_operand(scaled, Fn::multiply, std::sqrt(0.5)) == factors[0])
          return may_round_differently() ? std::optional(add({Fn::gelu, term.type, {factors[0]}})) : std::nullopt;
      } while (std::next_permutation(factors.begin(), factors.end()));
    }
    return std::nullopt;
  }

  std::optional<int> other_operand(int position, Fn fn, double value) const {
    const Term& term = at(position);
    const double rounding = term.type == DType::f64 ? 3e-16 : 1e-7;
    // bfloat16 has the same roots of 2 and of a half.
    const double stored =
        original_->node().graph->keeps_halves_wide ? Tensor::scalar(DType::f16, value).double_at(0) : value;
    for (int side = fn == Fn::divide ? 1 : 0; term.fn == fn && side < 2; ++side)
      if (const double given = number(term.args[side]).value_or(0);
          std::abs(given - value) < rounding || given == stored)
        return term.args[1 - side];
    return std::nullopt;
  }

  const Term& at(int position) const { return expr.terms[position]; }
  std::optional<double> number(int position) const {
    return at(position).fn == Fn::constant ? std::optional(at(position).value().double_at(0)) : std::nullopt;
  }
  bool is(int position, double value) const { return number(position) == value; }
  int constant(DType type, double value) { return expr.add_constant(Tensor::scalar(type, value)); }

  const RoundingGuard& rounding_;
  std::optional<Quantity> original_;
};

/// Also takes uniform constants into the expression, and lists each of the other inputs once, in order of use.
Rewrite simplify_map(Node& node, Context& context) {
  const auto* map = node.as<op::Map>();
  if (!map) return no_match();
  Simplifier simplifier(context.rounding);
  std::vector<int> positions;
  for (Term term : map->expr.terms) {
    for (int& arg : term.args) arg = positions[arg];
    const Value input = term.fn == Fn::operand ? node.inputs[term.payload] : Value();
    if (input) term.payload = std::find(node.inputs.begin(), node.inputs.end(), input) - node.inputs.begin();
    const std::optional<Tensor> uniform = input ? uniform_value(input) : std::nullopt;
    const Quantity original(node, static_cast<int>(positions.size()));
    positions.push_back(uniform ? simplifier.expr.add_constant(*uniform) : simplifier.copy(term, original));
  }

  Expr expr = simplifier.expr.rooted_at(positions.back());
  Values inputs;
  for (Term& term : expr.terms) {
    if (term.fn != Fn::operand) continue;
    inputs.push_back(node.inputs[term.payload]);
    term.payload = inputs.size() - 1;
  }
  if (expr.root().fn == Fn::operand) return inputs[0];
  if (expr == map->expr && inputs == node.inputs) return declined(simplifier.objection.value_or(""));
  return node.graph->add(op::Map{std::move(expr)}, std::move(inputs), node.types[0]);
}

}  // namespace

Rules expressions() { return {{"simplify a map", simplify_map}}; }

}  // namespace sofie::rules
