// Hyperbolic functions of double vectors and their inverses; tanh is in double_activations.hpp.
#pragma once

#include "runtime_templates/math/double_exp_log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// Beyond this, the inverse functions are log(2 x), and squares might overflow.
inline constexpr double far_out_of_doubles = 0x1p60;

/// log1p(moderate), or log(2 a) where a is far out.
template <class V>
SOFIE_INLINE V area_of_doubles(const V& a, const V& moderate) {
  const typename V::Mask is_large = bits_less(V(far_out_of_doubles), a);
  return log1p(select(is_large, a, moderate)) + select(is_large, V(0.6931471805599453), V(0.0));
}

}  // namespace math_detail

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> sinh(const V& x) {
  const V a = abs(x), e = expm1(quietly_at_most(a, V(20.0)));
  return copysign(select(bits_less(a, V(20.0)), (e + e / (e + 1.0)) * 0.5, math_detail::shifted_exp<-1>(a)), x);
}

/// Within 1.5 ulp, and never below 1.
template <class V>
SOFIE_INLINE OfDoubles<V> cosh(const V& x) {
  const V half = math_detail::shifted_exp<-1>(abs(x));
  return quietly_at_least(half + 0.25 / half, V(1.0));
}

/// Within 2 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> asinh(const V& x) {
  const V a = quietly_at_most(abs(x), V(math_detail::far_out_of_doubles)), z = a * a;
  return copysign(math_detail::area_of_doubles(abs(x), a + z / (sqrt(z + 1.0) + 1.0)), x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> acosh(const V& x) {
  const V t = pinned(quietly_at_most(abs(x), V(math_detail::far_out_of_doubles)) - 1.0);
  return select(bits_less(x, V(1.0)), undefined<V>(), math_detail::area_of_doubles(x, t + sqrt(fma(t, t, t + t))));
}

/// Within 2 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> atanh(const V& x) {
  const V a = quietly_at_most(abs(x), V(2.0)), twice = a + a;
  const typename V::Mask is_small = bits_less(a, V(0.5));
  return copysign(log1p(select(is_small, twice, V(0.0)) + select(is_small, twice * a, twice) / (1.0 - a)) * 0.5, x);
}

}  // namespace sofie_runtime
