// Exponentials and logarithms of double vectors. The error bounds hold whether or not fma is fused.
#pragma once

#include "runtime_templates/math/exp.hpp"
#include "runtime_templates/math/log.hpp"
#include "runtime_templates/simd/doubles.hpp"

namespace sofie_runtime {

namespace math_detail {

/// The high part has 40 bits, so its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42fefa4p-1, ln2_low = -0x1.8432a1b0e2634p-43;

/// e^x = 2^n (1 + r + rest), with |r| <= 0.347.
template <class V>
struct Exponential {
  V exponent;  // n + bias, in the low bits
  V r, rest;
};

/// Of x + low, for |x| <= 1000 and |low| <= 1e-4.
template <int bias, class V>
SOFIE_INLINE Exponential<V> split_exp(const V& x, const V& low = V(0.0)) {
  const V rounder = 0x1.8p52 + bias;
  const V exponent = pinned(fma(x, V(1.4426950408889634), rounder)), n = pinned(exponent - rounder);
  const V exact = pinned(fma(n, V(-ln2_high), x)), correction = fma(n, V(-ln2_low), low), r = exact + correction;
  // Two chains of steps, for the even and the odd powers, take half as long as one.
  const V z = r * r;
  const V even = polynomial(z, 0.04166666666666667, 0.001388888888888285, 2.4801587327977992e-05, 2.75572710121244e-07,
                            2.0915668712465504e-09);
  const V odd = polynomial(z, 0.1666666666666667, 0.008333333333326061, 0.00019841269875078824, 2.7557255073124777e-06,
                           2.510535295938823e-08);
  return {exponent, exact, fma(z, fma(even, z, odd * r) + 0.5, correction)};
}

/// e^x 2^shift, for a shift of 0 or -1.
template <int shift, class V>
SOFIE_INLINE V shifted_exp(const V& x) {
  const Exponential<V> e = split_exp<2 * 1023 + shift>(quietly_at_most(quietly_at_least(x, V(-750.0)), V(711.0)));
  return times_power(unless_infinite(x, pinned(e.r + e.rest) + 1.0), e.exponent);
}

/// (e^x - 1) / 2, for |x| <= 710. It is halved since 2^n may overflow where the result does not.
template <class V>
SOFIE_INLINE V half_of_expm1(const V& x) {
  const Exponential<V> e = split_exp<1023 - 1>(x);
  const V scale = power_of_two(e.exponent), whole = pinned(scale - 0.5);
  const V lost = select(bits_less(V(0x1p52), scale), V(-0.5), V(0.0));
  return pinned(fma(scale, e.r, whole)) + fma(scale, e.rest, lost);
}

/// For a positive normal x that stands for x 2^-scale. The others have finite parts too.
template <class V>
SOFIE_INLINE LogParts<V> split_scaled(const V& x, const V& scale) {
  const V root_of_half = 0.7071067811865476, moved = bits_add(x, bits_sub(V(1.0), root_of_half));
  const V exponent = bits_or(bits_and(bits_shift_right(moved, 52), V::from_bits(0x7ff)), V(0x1p52));
  return {pinned(exponent - (scale + (0x1p52 + 1023))),
          pinned(bits_add(bits_and(moved, V::from_bits(Format<V>::fraction)), root_of_half) - 1.0)};
}

/// For any positive, finite x.
template <class V>
SOFIE_INLINE LogParts<V> split_double(const V& x) {
  const typename V::Mask subnormal = bits_less(x, V(0x1p-1022));
  const V raised = bits_or(bits_and(x, V::from_bits(Format<V>::fraction)), V(1.0)) - 1.0;
  return split_scaled(select(subnormal, raised, x), select(subnormal, V(1022.0), V(0.0)));
}

/// log(1 + f) = 2 s + 2/3 s^3 + s^5 log_tail(s^2), with s = f / (2 + f).
template <class V>
SOFIE_INLINE V log_tail(const V& z) {
  return polynomial(z, 0.4, 0.28571428571429364, 0.22222222221655907, 0.181818183353876, 0.15384594963074136,
                    0.13334804663624336, 0.11706237148816372, 0.11723170160799075);
}

/// n ln 2 + log(1 + f) + small. Since 2 s = f - (1 - s) f^2 / 2, the rounding of s hardly counts.
template <class V>
SOFIE_INLINE V log_plus(const LogParts<V>& parts, const V& small) {
  const V &n = parts.n, &f = parts.f, s = f / (f + 2.0), z = s * s, half_square = f * 0.5 * f;
  const V rest = fma(s, fma(z, fma(z, log_tail(z), V(2.0 / 3)), half_square), fma(n, V(ln2_low), small));
  return fma(n, V(ln2_high), pinned(f - pinned(half_square - rest)));
}

}  // namespace math_detail

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> exp(const V& x) {
  return math_detail::shifted_exp<0>(x);
}

/// Within 1.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> expm1(const V& x) {
  using namespace math_detail;
  const V half = unless_infinite(x, half_of_expm1(quietly_at_most(quietly_at_least(x, V(-40.0)), V(710.0))));
  return select(bits_less(abs(x), V(0x1p-54)), x, half + half);
}

/// For x <= 0, or a NaN that may raise the invalid flag. Within 1 ulp. A result below 3.2e-308 is 0, so it is never
/// subnormal.
template <class V>
SOFIE_INLINE OfDoubles<V> exp_of_nonpositive(const V& x) {
  using namespace math_detail;
  // 2 e^r times half the power, whose bits are those of 0 for the lowest n.
  const Exponential<V> e = split_exp<1023 - 1>(at_least_or_nan(x, V(-708.4)));
  return fma(pinned(e.r + e.rest), V(2.0), V(2.0)) * power_of_two(e.exponent);
}

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> log(const V& x) {
  using namespace math_detail;
  return with_log_limits(x, log_plus(split_double(x), V(0.0)));
}

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> log1p(const V& x) {
  using namespace math_detail;
  const V whole = x + 1.0, inside = only_where(both(whole != 0.0, !is_inf(x)), x), sum = pinned(inside + 1.0);
  const LogParts<V> parts = split_scaled(sum, V(0.0));
  const typename V::Mask is_near_zero =
      both(parts.n == 0.0, bits_less(V(0.0), sum));  // Then x itself is f, and nothing is lost.
  const V lost = only_where(!is_near_zero, inside - pinned(sum - 1.0));
  const V y = log_plus(LogParts<V>{parts.n, pinned(select(is_near_zero, inside, parts.f))}, lost / sum);
  return select(bits_less(abs(x), V(0x1p-54)), x, with_log_limits(whole, y));
}

}  // namespace sofie_runtime
