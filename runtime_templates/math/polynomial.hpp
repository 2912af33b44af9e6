// Horner's rule for vectors. All coefficients in this folder come from tools/dev/fit_polynomials.py.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime::math_detail {

/// c0 + c1 x + c2 x^2 + ...
template <class V, class... Rest>
SOFIE_INLINE V polynomial([[maybe_unused]] const V& x, NumberOf<V> c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return V(c0);
  } else {
    return fma(polynomial(x, rest...), x, V(c0));
  }
}

/// The same for the widened lanes of a float vector, which have no fma.
template <class Wide, class... Rest>
SOFIE_INLINE Wide wide_polynomial([[maybe_unused]] const Wide& x, double c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Wide(c0);
  } else {
    return wide_polynomial(x, rest...) * x + c0;
  }
}

}  // namespace sofie_runtime::math_detail
