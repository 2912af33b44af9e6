// The circular and hyperbolic functions of compiler/ir/function.hpp, for float vectors.
#pragma once

#include "runtime_templates/math/hyperbolic.hpp"
#include "runtime_templates/math/trig.hpp"

namespace sofie_runtime::fn {

using sofie_runtime::acos;
using sofie_runtime::acosh;
using sofie_runtime::asin;
using sofie_runtime::asinh;
using sofie_runtime::atan;
using sofie_runtime::atanh;
using sofie_runtime::cos;
using sofie_runtime::cosh;
using sofie_runtime::sin;
using sofie_runtime::sinh;
using sofie_runtime::tan;

}  // namespace sofie_runtime::fn
