// The elementwise functions. Each is the function of the same name in runtime_templates/elementwise/.
#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/ir/dtype.hpp"

namespace sofie {

/// The 16-bit floats have only `cast` and `bit_cast`. Integer arithmetic wraps, and never traps.
enum class Fn : std::uint8_t {
  operand,   ///< The leaves of an expression.
  constant,  ///<
  cast,      ///< As `convert` in runtime_templates/core/convert.hpp.
  bit_cast,  ///< Between types of one size.

  // Of numbers.
  add,
  subtract,
  multiply,
  divide,     ///< Integers truncate; a zero divisor gives 0.
  remainder,  ///< Has the sign of the dividend, as fmod. For integers, a zero divisor gives 0.
  modulo,     ///< Has the sign of the divisor.
  pow,
  minimum,   ///< NaN if either is.
  maximum,   ///<
  at_least,  ///< The first, unless the second is greater; so a NaN in the first stays.
  at_most,   ///<
  negate,
  abs,
  sign,

  // Of floats.
  fma,
  floor,
  ceil,
  round_even,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  erf,
  softplus,
  gelu,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,

  // These give bool.
  is_nan,
  is_inf,
  equal,
  less,
  less_equal,

  // Logical for bool, bitwise for integers.
  both,
  either,
  differ,
  invert,

  // Of integers. A count outside the width shifts every bit out.
  shift_left,
  shift_right,

  select,  ///< (condition, yes, no)
};

std::string_view name_of(Fn fn);
int arity(Fn fn);
/// Whether its operands, other than the condition of `select`, may have this type.
bool accepts(Fn fn, DType type);
bool gives_bool(Fn fn);
/// Whether it takes far longer than loading and storing an element.
bool is_costly(Fn fn);

}  // namespace sofie
