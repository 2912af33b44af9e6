// The runtime's elementwise functions, applied to arrays whose element type is chosen at run time.
#pragma once

#include <cstdint>

#include "compiler/ir/function.hpp"
#include "compiler/ir/reduction.hpp"

namespace sofie::eval {

/// `result[i] = f(args[0][i], args[1][i], ...)`. The result may be one of the arguments.
using ArrayFunction = void (*)(const void* const* args, void* result, std::int64_t count);

/// For the functions that compute, on operands of this type.
ArrayFunction array_function(Fn function, DType type);
ArrayFunction array_cast(DType from, DType to);

/// What combines two numbers. Not for `replace`.
Fn function_of(Reduction reduction, DType type);

/// `target[i] = f(target[i], operand[i])`
inline void update(ArrayFunction f, void* target, const void* operand, std::int64_t count) {
  const void* const args[] = {target, operand};
  f(args, target, count);
}

}  // namespace sofie::eval
