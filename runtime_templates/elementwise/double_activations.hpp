// The exponentials, logarithms and activations of compiler/ir/function.hpp, for doubles.
#pragma once

#include "runtime_templates/math/double_activations.hpp"
#include "runtime_templates/math/double_hyperbolic.hpp"

namespace sofie_runtime::fn {

using sofie_runtime::erf;
using sofie_runtime::expm1;
using sofie_runtime::gelu;
using sofie_runtime::log;
using sofie_runtime::log1p;
using sofie_runtime::sigmoid;
using sofie_runtime::softplus;
using sofie_runtime::tanh;

SOFIE_PORTABLE inline double exp(double x) { return sofie_runtime::exp(x); }

}  // namespace sofie_runtime::fn
