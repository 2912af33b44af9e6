// Which maps run on float vectors.
#pragma once

#include "compiler/ir/expr.hpp"

namespace sofie {

/// Whether it has floats or logic, and all else in it is bool, an operand that is only converted, a rounding to 16
/// bits, or the converted result.
bool is_vectorisable(const Expr& expr);

}  // namespace sofie
