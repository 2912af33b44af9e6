#include "compiler/ir/function.hpp"

#include <array>

namespace sofie {

std::string_view name_of(Fn fn) {
  constexpr auto names = std::to_array<std::string_view>(
      {"operand",   "constant", "cast",   "bit_cast", "add",        "subtract",    "multiply", "divide",
       "remainder", "modulo",   "pow",    "minimum",  "maximum",    "at_least",    "at_most",  "negate",
       "abs",       "sign",     "fma",    "floor",    "ceil",       "round_even",  "sqrt",     "exp",
       "expm1",     "log",      "log1p",  "tanh",     "sigmoid",    "erf",         "softplus", "gelu",
       "sin",       "cos",      "tan",    "asin",     "acos",       "atan",        "sinh",     "cosh",
       "asinh",     "acosh",    "atanh",  "is_nan",   "is_inf",     "equal",       "less",     "less_equal",
       "both",      "either",   "differ", "invert",   "shift_left", "shift_right", "select"});
  static_assert(names.size() == static_cast<std::size_t>(Fn::select) + 1);
  return names.at(static_cast<std::size_t>(fn));
}

int arity(Fn fn) {
  if (fn <= Fn::constant) return 0;
  if (fn == Fn::fma || fn == Fn::select) return 3;
  const bool is_binary = (fn >= Fn::add && fn <= Fn::at_most) || (fn >= Fn::equal && fn != Fn::invert);
  return is_binary ? 2 : 1;
}

bool accepts(Fn fn, DType type) {
  if (fn <= Fn::bit_cast) return true;
  if (is_half(type)) return false;
  if (fn == Fn::select || fn == Fn::equal) return true;
  if (fn <= Fn::sign || fn == Fn::less || fn == Fn::less_equal) return type != DType::boolean;
  if (fn <= Fn::is_inf) return is_float(type);
  return fn <= Fn::invert ? !is_float(type) : is_integer(type);
}

bool gives_bool(Fn fn) { return fn >= Fn::is_nan && fn <= Fn::less_equal; }

bool is_costly(Fn fn) { return (fn >= Fn::remainder && fn <= Fn::pow) || (fn >= Fn::exp && fn <= Fn::atanh); }

}  // namespace sofie
