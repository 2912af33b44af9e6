// Powers of float vectors. The logarithm is taken in double, since the exponent magnifies its error.
#pragma once

#include "runtime_templates/math/exp.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// For a >= 0 or NaN.
template <class V>
SOFIE_INLINE typename V::Wide wide_log2(const V& a) {
  const LogParts<V> parts = split_for_log(a);
  const typename V::Wide f = widened(parts.f), s = f / (f + 2.0);
  return widened(with_log_limits(a, parts.n)) + s * wide_polynomial(s * s, 2.8853900817778504, 0.9617966941123531,
                                                                    0.5770779426322548, 0.4122092271136529,
                                                                    0.3199066703689245, 0.2828870394156083);
}

template <class V>
SOFIE_INLINE V exp2_of_wide(const typename V::Wide& t) {
  const V rough = narrowed(t), rounder = 0x1.8p23F + 2 * 127, exponent = pinned(rough + rounder);
  const V y = narrowed(wide_polynomial(t - widened(pinned(exponent - rounder)), 1.0, 0.693147180559832,
                                       0.24022650922429906, 0.05550410885007525, 0.00961805664841506,
                                       0.0013333500913919954, 0.00015461456740989337, 1.5297796631648888e-05));
  return select(rough > 129.0F, V::from_bits(0x7f800000U), select(rough < -151.0F, V(0.0F), times_power(y, exponent)));
}

}  // namespace math_detail

/// Within 1 ulp, exact where the result is a normal float, and with the special cases of C99.
template <class V>
SOFIE_INLINE V pow(const V& base, const V& exponent) {
  using namespace math_detail;
  const V a = abs(base), half = exponent * 0.5F;
  const V magnitude = exp2_of_wide<V>(wide_log2(a) * widened(exponent));
  const typename V::Mask is_whole = round_even(exponent) == exponent;
  const V y = select(both(is_whole, round_even(half) != half), copysign(magnitude, base), magnitude);
  const typename V::Mask is_complex = both(both(base < 0.0F, !is_inf(base)), !is_whole);
  const typename V::Mask is_one = either(either(exponent == 0.0F, base == 1.0F), both(a == 1.0F, is_inf(exponent)));
  return select(is_one, V(1.0F), select(is_complex, V::from_bits(0x7fc00000U), y));
}

}  // namespace sofie_runtime
