// Arithmetic on the terms of an expression that is being extended, so that derivatives read as formulas.
#pragma once

#include <initializer_list>
#include <optional>

#include "compiler/ir/expr.hpp"

namespace sofie::derivatives {

/// An empty Term stands for a change of zero.
class Term {
 public:
  Term() = default;
  Term(Expr& expr, int position) : expr_(&expr), position_(position) {}

  explicit operator bool() const { return expr_ != nullptr; }
  int position() const { return position_; }
  DType type() const { return term().type; }
  std::optional<double> constant() const {
    return term().fn == Fn::constant ? std::optional(term().value().double_at(0)) : std::nullopt;
  }

  /// A constant of this term's type.
  Term number(double value) const { return {*expr_, expr_->add_constant(Tensor::scalar(type(), value))}; }
  Term cast(DType to) const { return to == type() ? *this : Term(*expr_, expr_->add({Fn::cast, to, {position_}})); }

  friend Term call(Fn fn, std::initializer_list<Term> args) {
    const Term last = *(args.end() - 1);
    Expr::Term result{fn, gives_bool(fn) ? DType::boolean : last.type()};
    for (const Term arg : args) result.args.push_back(arg.position_);
    return {*last.expr_, last.expr_->add(result)};
  }

 private:
  const Expr::Term& term() const { return expr_->terms[position_]; }

  Expr* expr_ = nullptr;
  int position_ = 0;
};

Term call(Fn fn, std::initializer_list<Term> args);

inline Term operator+(Term a, Term b) { return call(Fn::add, {a, b}); }
inline Term operator-(Term a, Term b) { return call(Fn::subtract, {a, b}); }
inline Term operator*(Term a, Term b) { return call(Fn::multiply, {a, b}); }
inline Term operator/(Term a, Term b) { return call(Fn::divide, {a, b}); }
inline Term operator-(Term a) { return call(Fn::negate, {a}); }
inline Term operator+(Term a, double b) { return a + a.number(b); }
inline Term operator-(double a, Term b) { return b.number(a) - b; }
inline Term operator*(Term a, double b) { return a * a.number(b); }

/// `yes` or `no` may be empty.
inline Term choose(Term condition, Term yes, Term no) {
  if (!yes && !no) return {};
  return call(Fn::select, {condition, yes ? yes : no.number(0), no ? no : yes.number(0)});
}

}  // namespace sofie::derivatives
