// Powers of float vectors. The logarithm is taken in double, since the exponent magnifies its error.
#pragma once

#include "runtime_templates/math/exp.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// For a positive, finite a. The others give something finite.
template <class V>
SOFIE_INLINE typename V::Wide wide_log2(const V& a) {
  const LogParts<V> parts = split_for_log(a);
  const typename V::Wide f = widened(parts.f), s = f / (f + 2.0);
  return widened(parts.n) + s * wide_polynomial(s * s, 2.8853900817778504, 0.9617966941123531, 0.5770779426322548,
                                                0.4122092271136529, 0.3199066703689245, 0.2828870394156083);
}

/// For |t| < 250.
template <class V>
SOFIE_INLINE V exp2_of_wide(const typename V::Wide& t) {
  const V rounder = 0x1.8p23F + 2 * 127, exponent = pinned(narrowed(t) + rounder);
  const V y = narrowed(wide_polynomial(t - widened(pinned(exponent - rounder)), 1.0, 0.693147180559832,
                                       0.24022650922429906, 0.05550410885007525, 0.00961805664841506,
                                       0.0013333500913919954, 0.00015461456740989337, 1.5297796631648888e-05));
  return times_power(y, exponent);
}

/// a^b for a >= 0, in the lanes that are `wanted`.
template <class V>
SOFIE_INLINE OfFloats<V> pow_of_magnitude(const V& a, const V& b, const typename V::Mask& wanted) {
  const typename V::Wide logarithm = wide_log2(a);
  // With an exponent of 2^40, every base but 1 is out of range.
  const typename V::Mask is_regular = both(both(a != 0.0F, bits_less(a, infinite<V>())), bits_less(abs(b), V(0x1p40F)));
  const V rough = narrowed(logarithm) * only_where(is_regular, b);
  const typename V::Mask in_range = both(both(wanted, is_regular), abs(rough) < 152.0F);
  const V extreme = select(bits_less(V(1.0F), a) != bits_less(b, V(0.0F)), infinite<V>(), V(0.0F));
  return select(in_range, exp2_of_wide<V>(logarithm * widened(only_where(in_range, b))), extreme);
}

/// See double_pow.hpp.
template <class V>
SOFIE_INLINE OfDoubles<V> pow_of_magnitude(const V& a, const V& b, const typename V::Mask& wanted);

}  // namespace math_detail

/// Within 1 ulp for floats and 1.5 for doubles, exact where the result is a normal float or a whole double, and with
/// the special cases of C99.
template <class V>
SOFIE_INLINE V pow(const V& base, const V& exponent) {
  const V a = abs(base), half = exponent * 0.5F;
  const typename V::Mask is_whole = round_even(exponent) == exponent;
  const typename V::Mask is_complex = both(both(base != a, !is_inf(base)), !is_whole);
  const typename V::Mask is_real = !either(is_complex, either(is_nan(base), is_nan(exponent)));
  const V magnitude = select(a == 1.0F, a, math_detail::pow_of_magnitude(a, exponent, is_real));
  const V y = select(both(is_whole, round_even(half) != half), copysign(magnitude, base), magnitude);
  return select(either(exponent == 0.0F, base == 1.0F), V(1.0F), select(is_real, y, undefined<V>()));
}

}  // namespace sofie_runtime
