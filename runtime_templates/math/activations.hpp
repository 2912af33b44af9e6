// Activation functions of float vectors. The error bounds hold for every float, whether or not fma is fused.
#pragma once

#include "runtime_templates/math/exp.hpp"

namespace sofie_runtime {

/// Within 2.61 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfFloats<V> tanh(const V& x) {
  const V a = quietly_at_most(abs(x), V(10.0F)), e = math_detail::expm1_of_moderate(a + a);
  return copysign(e / (e + 2.0F), x);
}

/// Within 2.6 ulp, also in the negative tail, and never outside [0, 1].
template <class V>
SOFIE_INLINE OfFloats<V> sigmoid(const V& x) {
  using namespace math_detail;
  // Both sides of 1 / (1 + e^-x) are scaled down, so that e^-x does not overflow before the result underflows.
  const V one = 0x1p-32F;
  const ExpParts<V> parts = split_by_ln2<127 - 32>(quietly_at_most(quietly_at_least(-x, V(-20.0F)), V(110.0F)));
  return one / fma(exp_near_zero(parts.r), power_of_two(parts.exponent), one);
}

/// Within 2.8 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfFloats<V> erf(const V& x) {
  using namespace math_detail;
  // One polynomial fits log(1 - erf |x|) everywhere, which is cheaper than blending two ranges.
  const V a = quietly_at_least(bits_or(x, V::from_bits(0x80000000U)), V(-4.0F));
  const V p = polynomial(a, 0.12837921F, -0.63661623F, 0.10281739F, 0.01933354F, 0.00022703386F, -0.0012328628F,
                         -0.00037303063F, -3.9433882e-05F);
  return copysign(expm1_of_moderate(fma(a, p, a)), x);
}

/// log(1 + e^x), within 2.4 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> softplus(const V& x) {
  const V e = exp(-abs(x));
  const V tail = math_detail::polynomial(e, -0.4999993F, 0.33330464F, -0.24958019F, 0.19692102F, -0.1534488F,
                                         0.10661128F, -0.05745723F, 0.020086242F, -0.0032904686F);
  return quietly_at_least(x, V(0.0F)) + fma(tail * e, e, e);
}

/// x Phi(x), within 2e-7 max(1, |x|). Beyond |x| = 5.625 it is max(x, 0).
template <class V>
SOFIE_INLINE OfFloats<V> gelu(const V& x) {
  // x Phi(x) = max(x, 0) - |x| Phi(-|x|), and the fourth root of Phi is nearly a polynomial: no exp, no division.
  const V a = bits_lesser(abs(x), V(5.625F));  // A NaN gets through in max(x, 0).
  const V root = (5.625F - a) * math_detail::polynomial(a, 0.1494927F, -0.0032427786F, -0.009501332F, -0.0008606199F,
                                                        0.000519629F, 8.740459e-05F, -3.952636e-05F, 3.4249986e-06F);
  const V square = root * root;
  return fma(-a, square * square, quietly_at_least(x, V(0.0F)));
}

}  // namespace sofie_runtime
