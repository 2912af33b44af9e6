// The exponentials, logarithms and activations of compiler/ir/function.hpp, for double vectors.
#pragma once

#include "runtime_templates/math/double_activations.hpp"

namespace sofie_runtime::fn {

using sofie_runtime::erf;
using sofie_runtime::expm1;
using sofie_runtime::gelu;
using sofie_runtime::log;
using sofie_runtime::log1p;
using sofie_runtime::sigmoid;
using sofie_runtime::softplus;
using sofie_runtime::tanh;

template <class V>
SOFIE_INLINE OfDoubles<V> exp(const V& x) {
  return sofie_runtime::exp(x);
}

}  // namespace sofie_runtime::fn
