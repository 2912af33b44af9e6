#include "compiler/passes/vectorisable.hpp"

#include <algorithm>

namespace sofie {

bool is_vectorisable(const Expr& expr) {
  const auto is_native = [](DType type) { return type == DType::f32 || type == DType::boolean; };
  const auto fits = [&](const Expr::Term& term) {
    if (term.fn == Fn::operand) return true;
    if (term.fn != Fn::cast)
      return term.fn != Fn::bit_cast && is_native(term.type) &&
             std::all_of(term.args.begin(), term.args.end(), [&](int arg) { return is_native(expr.terms[arg].type); });
    const Expr::Term& from = expr.terms[term.args[0]];
    if (!is_native(from.type)) return term.type == DType::f32 && (from.fn == Fn::operand || is_half(from.type));
    return is_native(term.type) || is_half(term.type) || &term == &expr.root();
  };
  return std::all_of(expr.terms.begin(), expr.terms.end(), fits) &&
         std::any_of(expr.terms.begin(), expr.terms.end(),
                     [](const Expr::Term& term) { return term.type == DType::f32 || term.fn >= Fn::both; });
}

}  // namespace sofie
