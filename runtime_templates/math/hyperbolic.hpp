// Hyperbolic functions of float vectors; tanh is in activations.hpp. The error bounds hold for every float, whether or
// not fma is fused.
#pragma once

#include "runtime_templates/math/exp.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// Beyond this, the inverse functions are log(2 x), and squares might overflow.
inline constexpr float far_out = 0x1p30F;

/// log1p(moderate), or log(2 a) where a is far out.
template <class V>
SOFIE_INLINE V area(const V& a, const V& moderate) {
  const typename V::Mask is_large = bits_less(V(far_out), a);
  return log1p(select(is_large, a, moderate)) + select(is_large, V(0.6931472F), V(0.0F));
}

}  // namespace math_detail

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> sinh(const V& x) {
  using namespace math_detail;
  const V a = abs(x), z = a * a, half = scaled_exp<-1>(a);
  const V near_zero = fma(a * z, polynomial(z, 0.16666716F, 0.0083302725F, 0.00020373087F), a);
  return copysign(select(bits_less(a, V(1.0F)), near_zero, half - 0.25F / half), x);
}

/// Within 2.5 ulp, and never below 1.
template <class V>
SOFIE_INLINE OfFloats<V> cosh(const V& x) {
  const V half = math_detail::scaled_exp<-1>(abs(x));
  return quietly_at_least(half + 0.25F / half, V(1.0F));
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> asinh(const V& x) {
  const V a = quietly_at_most(abs(x), V(math_detail::far_out)), z = a * a;
  return copysign(math_detail::area(abs(x), a + z / (sqrt(z + 1.0F) + 1.0F)), x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> acosh(const V& x) {
  const V t = pinned(quietly_at_most(abs(x), V(math_detail::far_out)) - 1.0F);
  return select(bits_less(x, V(1.0F)), undefined<V>(), math_detail::area(x, t + sqrt(fma(t, t, t + t))));
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> atanh(const V& x) {
  const V a = quietly_at_most(abs(x), V(2.0F));
  return copysign(log1p((a + a) / (1.0F - a)) * 0.5F, x);
}

}  // namespace sofie_runtime
