// The exponentials, logarithms and activations of compiler/ir/function.hpp, for float vectors.
#pragma once

#include "runtime_templates/math/activations.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime::fn {

using sofie_runtime::erf;
using sofie_runtime::expm1;
using sofie_runtime::gelu;
using sofie_runtime::log;
using sofie_runtime::log1p;
using sofie_runtime::sigmoid;
using sofie_runtime::softplus;
using sofie_runtime::tanh;

/// A subnormal result would stall the loops that use it, so it is 0.
template <class V>
SOFIE_INLINE OfFloats<V> exp(const V& x) {
  const V lowest = -87.33654F, raised = quietly_at_least(x, lowest);
  return select(both(raised == lowest, x != lowest), V(0.0F), math_detail::scaled_exp<0>(raised));
}

}  // namespace sofie_runtime::fn
