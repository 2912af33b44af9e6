// The derivatives of elementwise expressions. At kinks they follow PyTorch.
//
// A map's Jacobians are diagonal, so one walk from the operands to the root serves both directions. Walking that way
// also lets a `select` discard the infinite slope of the side that it did not take, as an ELU needs.
#include <cmath>
#include <numbers>

#include "compiler/derivatives/rules.hpp"
#include "compiler/derivatives/term.hpp"

namespace sofie::derivatives {

namespace {

using Terms = std::vector<Term>;

bool is_flat(const Expr::Term& term) {
  return !is_float(term.type) || term.fn == Fn::bit_cast || term.fn == Fn::sign || term.fn == Fn::floor ||
         term.fn == Fn::ceil || term.fn == Fn::round_even;
}

Term is_zero(Term x) { return call(Fn::equal, {x, x.number(0)}); }

/// t times the slope of y = fn(x).
Term through_function(Fn fn, Term t, Term x, Term y) {
  const auto of = [](Fn function, Term argument) { return call(function, {argument}); };
  switch (fn) {
    case Fn::cast:
      return t.cast(change_type(y.type()));
    case Fn::negate:
      return -t;
    case Fn::abs:
      return t * of(Fn::sign, x);
    case Fn::sqrt:
      return t / (y + y);
    case Fn::exp:
      return t * y;
    case Fn::expm1:
      return t * of(Fn::exp, x);
    case Fn::log:
      return t / x;
    case Fn::log1p:
      return t / (x + 1);
    case Fn::tanh:
      return t * (1 - y * y);
    case Fn::sigmoid:
      return t * (y * (1 - y));
    case Fn::erf:
      return t * (of(Fn::exp, -(x * x)) * (2 * std::numbers::inv_sqrtpi));
    case Fn::softplus:
      return t * of(Fn::sigmoid, x);
    case Fn::gelu: {
      const Term share = (of(Fn::erf, x * std::sqrt(0.5)) + 1) * 0.5;
      const Term density = of(Fn::exp, x * x * -0.5) * (std::sqrt(0.5) * std::numbers::inv_sqrtpi);
      return t * (share + x * density);
    }
    case Fn::sin:
      return t * of(Fn::cos, x);
    case Fn::cos:
      return -(t * of(Fn::sin, x));
    case Fn::tan:
      return t * (y * y + 1);
    case Fn::asin:
      return t / of(Fn::sqrt, 1 - x * x);
    case Fn::acos:
      return -(t / of(Fn::sqrt, 1 - x * x));
    case Fn::atan:
      return t / (x * x + 1);
    case Fn::sinh:
      return t * of(Fn::cosh, x);
    case Fn::cosh:
      return t * of(Fn::sinh, x);
    case Fn::asinh:
      return t / of(Fn::sqrt, x * x + 1);
    case Fn::acosh:
      return t / of(Fn::sqrt, x * x + -1);
    case Fn::atanh:
      return t / (1 - x * x);
    default:
      throw internal_error("'{}' has no derivative", name_of(fn));
  }
}

Term through_base(Term t, Term base, Term exponent) {
  if (const std::optional<double> power = exponent.constant()) {
    if (*power == 0) return {};
    return t * (call(Fn::pow, {base, base.number(*power - 1)}) * *power);
  }
  const Term slope = exponent * call(Fn::pow, {base, exponent + -1});
  return choose(is_zero(exponent), {}, t * slope);
}

Term through_exponent(Term t, Term base, Term exponent, Term y) {
  const Term at_zero = is_zero(base), is_finite = call(Fn::less_equal, {exponent.number(0), exponent});
  const Term is_level = call(Fn::both, {at_zero, is_finite});
  return choose(is_level, {}, t * (y * call(Fn::log, {base})));
}

/// t times the slope of y = fn(x...) along operand i.
Term through_operand(Fn fn, int i, Term t, const Terms& x, Term y) {
  if (x.size() == 1) return through_function(fn, t, x[0], y);
  switch (fn) {
    case Fn::add:
      return t;
    case Fn::subtract:
      return i == 0 ? t : -t;
    case Fn::multiply:
    case Fn::fma:
      return i == 2 ? t : t * x[1 - i];
    case Fn::divide:
      return i == 0 ? t / x[1] : -(t * y) / x[1];
    case Fn::remainder:
    case Fn::modulo:
      return i == 0 ? t : t * call(Fn::round_even, {(y - x[0]) / x[1]});
    case Fn::pow:
      return i == 0 ? through_base(t, x[0], x[1]) : through_exponent(t, x[0], x[1], y);
    case Fn::minimum:
    case Fn::maximum: {
      const int smaller = fn == Fn::maximum ? i : 1 - i;
      const Term untied = choose(call(Fn::less, {x[smaller], x[1 - smaller]}), {}, t);
      const Term is_tie = call(Fn::equal, {x[0], x[1]});
      return choose(is_tie, t * 0.5, untied);
    }
    case Fn::at_least:
    case Fn::at_most: {
      // Judged by the result, so that a product can still clamp its sums before it stores them.
      const Term is_held = fn == Fn::at_least ? call(Fn::less_equal, {y, x[1]}) : call(Fn::less_equal, {x[1], y});
      return i == 0 ? choose(is_held, {}, t) : choose(is_held, t, {});
    }
    default:
      throw internal_error("'{}' has no derivative", name_of(fn));
  }
}

/// Builds the map that gives the change in a map's result from the changes in its inputs.
class Differential {
 public:
  Differential(const Expr& original, Node& node) : original_(original), node_(node), inputs_(node.inputs) {
    for (Expr::Term term : original.terms) {
      for (int& arg : term.args) arg = values_[arg].position();
      values_.emplace_back(expr_, expr_.add(term));
    }
    // The inner terms are computed again, which costs less than storing them. The result is stored anyway.
    if (!original.root().args.empty()) values_.back() = operand(node.result());
  }

  Value build(const Values& changes, DType type) && {
    for (const Expr::Term& term : original_.terms) {
      const Value given = term.fn == Fn::operand ? changes[term.payload] : Value();
      changes_.push_back(given ? operand(given).cast(change_type(term.type)) : change_of(term));
    }
    if (!changes_.back()) return {};
    Expr expr = expr_.rooted_at(changes_.back().cast(type).position());
    Values used;
    for (Expr::Term& term : expr.terms) {
      if (term.fn != Fn::operand) continue;
      used.push_back(inputs_[term.payload]);
      term.payload = used.size() - 1;
    }
    if (expr.root().fn == Fn::operand) return used[0];
    return node_.graph->add(op::Map{std::move(expr)}, used, Type{type, node_.types[0].shape});
  }

 private:
  Term operand(Value x) {
    inputs_.push_back(x);
    return {expr_, expr_.add_operand(static_cast<int>(inputs_.size()) - 1, x.dtype())};
  }

  Term change_of(const Expr::Term& term) {
    if (is_flat(term)) return {};
    if (term.fn == Fn::select) return choose(condition_of(term), changes_[term.args[1]], changes_[term.args[2]]);
    Terms x;
    for (const int arg : term.args) x.push_back(values_[arg]);
    const Term y = values_[changes_.size()];
    Term total;
    for (int i = 0; i < std::ssize(x); ++i) {
      const Term t = changes_[term.args[i]], part = t ? through_operand(term.fn, i, t, x, y) : Term();
      total = total && part ? total + part : total ? total : part;
    }
    return total && is_norm(term) ? choose(is_zero(y), {}, total) : total;
  }

  /// At 0, a leaky ReLU or an ELU has the slope of its negative side.
  Term condition_of(const Expr::Term& select) const {
    const Expr::Term& test = original_.terms[select.args[0]];
    if (test.fn != Fn::less || test.args[0] != select.args[2] || values_[test.args[1]].constant() != 0)
      return values_[select.args[0]];
    return call(Fn::less_equal, {values_[test.args[0]], values_[test.args[1]]});
  }

  /// The root of a sum. At the origin, a norm's gradient is 0.
  bool is_norm(const Expr::Term& term) const {
    if (term.fn != Fn::sqrt || original_.terms[term.args[0]].fn != Fn::operand) return false;
    Value x = node_.inputs[original_.terms[term.args[0]].payload];
    while (x.node().is_view()) x = x.node().inputs[0];
    return made_by<op::Reduce>(x) || made_by<op::Pool>(x);
  }

  const Expr& original_;
  Node& node_;
  Values inputs_;
  Expr expr_;
  Terms values_, changes_;  ///< Of the original's terms.
};

}  // namespace

bool varies_with(const Expr& expr, int operand) {
  std::vector<bool> varies;
  for (const Expr::Term& term : expr.terms) {
    const bool follows = term.fn == Fn::operand
                             ? term.payload == static_cast<std::uint64_t>(operand)
                             : std::any_of(term.args.begin(), term.args.end(), [&](int arg) { return varies[arg]; });
    varies.push_back(follows && !is_flat(term));
  }
  return varies.back();
}

Rule linearise(const op::Map& op, Node& node) {
  return {[&](const Values& tangents) {
            return Differential(op.expr, node).build(tangents, change_type(node.types[0].dtype));
          },
          [&](Value cotangent, int input) {
            Values changes(node.inputs.size());
            changes[input] = cotangent;
            return Differential(op.expr, node).build(changes, change_type(node.inputs[input].dtype()));
          }};
}

}  // namespace sofie::derivatives
