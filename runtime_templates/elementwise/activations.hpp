// The exponentials, logarithms and activations of compiler/ir/function.hpp, for float vectors.
#pragma once

#include "runtime_templates/math/activations.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime::fn {

using sofie_runtime::erf;
using sofie_runtime::exp;
using sofie_runtime::expm1;
using sofie_runtime::gelu;
using sofie_runtime::log;
using sofie_runtime::log1p;
using sofie_runtime::sigmoid;
using sofie_runtime::softplus;
using sofie_runtime::tanh;

}  // namespace sofie_runtime::fn
