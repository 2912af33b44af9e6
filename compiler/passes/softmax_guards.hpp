// What exporters put after a softmax, so that a row of nothing but minus infinity gives zeros.
#pragma once

#include "compiler/ir/value.hpp"

namespace sofie {

/// The x of where(is_nan(x), 0, x), or nothing.
Value without_nan_guard(Value weights);

/// The softmax(x) of where(all(x == -infinity), 0, softmax(x)), however "all" is spelt. Or nothing.
Value without_blind_guard(Value weights);

}  // namespace sofie
