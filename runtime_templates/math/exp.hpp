// Exponentials of float vectors. The error bounds hold for every float, whether or not fma is fused.
#pragma once

#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/math/polynomial.hpp"

namespace sofie_runtime {

namespace math_detail {

/// x = n ln 2 + r, with n whole and |r| <= 0.347.
template <class V>
struct ExpParts {
  V exponent;  // n + bias, in the low bits
  V r;
};

/// For |x| < 350, where n times the 15 leading bits of ln 2 is exact.
template <int bias, class V>
SOFIE_INLINE ExpParts<V> split_by_ln2(const V& x) {
  const V rounder = 0x1.8p23F + bias;
  const V exponent = pinned(fma(x, V(1.442695F), rounder)), n = pinned(exponent - rounder);
  return {exponent, fma(n, V(-0x1.7f7d1cp-20F), pinned(fma(n, V(-0x1.62e4p-1F), x)))};
}

/// 2^(e - bias), for the e in the low bits. The bias is 127 for floats, and 1023 for doubles.
template <class V>
SOFIE_INLINE V power_of_two(const V& exponent) {
  return bits_shift_left(exponent, Format<V>::fraction_bits);
}

/// y 2^(e - 2 bias), for the e in the low bits. The power is applied in two halves, since it need not be a normal
/// number.
template <class V>
SOFIE_INLINE V times_power(const V& y, const V& exponent) {
  const V half = bits_shift_right(exponent, 1);
  return y * power_of_two(half) * power_of_two(bits_sub(exponent, half));
}

/// (e^r - 1 - r) / r^2
template <class V>
SOFIE_INLINE V exp_tail(const V& r) {
  return polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366277F, 0.0013870726F);
}

template <class V>
SOFIE_INLINE V exp_near_zero(const V& r) {
  return fma(fma(exp_tail(r), r, V(1.0F)), r, V(1.0F));
}

template <class V>
SOFIE_INLINE V expm1_near_zero(const V& r) {
  return fma(exp_tail(r), r * r, r);
}

/// e^x - 1 for |x| <= 20. ln 2 is taken in one piece, so the caller must damp the error of large positive x.
template <class V>
SOFIE_INLINE V expm1_of_moderate(const V& x) {
  const V rounder = 0x1.8p23F + 127;
  const V exponent = pinned(fma(x, V(1.442695F), rounder)), scale = power_of_two(exponent);
  const V r = fma(pinned(exponent - rounder), V(-0.6931472F), x);
  return fma(scale, expm1_near_zero(r), pinned(scale - 1.0F));
}

/// y, or infinity where x is: that is exact, and so must not come from an overflow.
template <class V>
SOFIE_INLINE V unless_infinite(const V& x, const V& y) {
  return pinned(select(x == infinite<V>(), x, y));
}

/// e^x 2^shift, for x >= -150 or NaN, and a shift of 0 or -1.
template <int shift, class V>
SOFIE_INLINE V scaled_exp(const V& x) {
  const ExpParts<V> parts = split_by_ln2<2 * 127 + shift>(quietly_at_most(x, V(89.0F - shift)));
  return times_power(unless_infinite(x, exp_near_zero(parts.r)), parts.exponent);
}

}  // namespace math_detail

/// Within 1.3 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> exp(const V& x) {
  return math_detail::scaled_exp<0>(quietly_at_least(x, V(-150.0F)));
}

/// Within 1.8 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> expm1(const V& x) {
  using namespace math_detail;
  // Half the result is computed, since 2^n may overflow where the result does not.
  const ExpParts<V> parts = split_by_ln2<127 - 1>(quietly_at_most(quietly_at_least(x, V(-20.0F)), V(89.0F)));
  const V scale = power_of_two(parts.exponent);
  const V half = unless_infinite(x, fma(scale, expm1_near_zero(parts.r), pinned(scale - 0.5F)));
  return select(bits_less(abs(x), V(0x1p-25F)), x, half + half);
}

/// For x <= 0, or a NaN that may raise the invalid flag. Within 2.4 ulp and exactly 1 at 0. A result below 1.7e-38 is
/// 0, so it is never subnormal.
template <class V>
SOFIE_INLINE OfFloats<V> exp_of_nonpositive(const V& x) {
  using namespace math_detail;
  // 2 e^r times half the power, whose bits are those of 0 for the lowest n.
  const ExpParts<V> parts = split_by_ln2<127 - 1>(at_least_or_nan(x, V(-87.3F)));
  const V twice =
      polynomial(parts.r, 2.0F, 2 * 0.9999997F, 2 * 0.49999145F, 2 * 0.16667649F, 2 * 0.041898564F, 2 * 0.008289725F);
  return twice * power_of_two(parts.exponent);
}

/// For the kernels that serve both types. It is in double_exp_log.hpp.
template <class V>
SOFIE_INLINE OfDoubles<V> exp_of_nonpositive(const V& x);

}  // namespace sofie_runtime
