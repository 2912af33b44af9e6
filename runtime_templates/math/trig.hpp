// Trigonometric functions of float vectors. The error bounds hold for every float, whether or not fma is fused.
#pragma once

#include "runtime_templates/math/angles.hpp"
#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/math/in_double.hpp"
#include "runtime_templates/math/polynomial.hpp"

namespace sofie_runtime {

namespace math_detail {

/// NaN is not.
template <class V>
SOFIE_INLINE typename V::Mask is_moderate(const V& x) {
  return bits_less(abs(x), V(0x1p20F));
}

/// sin |x| or cos |x|, in the moderate lanes.
template <bool is_cosine, class V>
SOFIE_INLINE V sine_of_moderate(const V& x) {
  // Both are (-1)^n sin(r), with |r| <= pi/2. The first 33 bits of pi have exact products.
  using Wide = typename V::Wide;
  const Wide angle = widened(only_where(is_moderate(x), abs(x))), shift = is_cosine ? 0.5 : 0.0;
  const Wide n = pinned(pinned(pinned(angle * 0.3183098861837907 + shift) + 0x1.8p52) - 0x1.8p52), turns = n - shift;
  const V r = narrowed(pinned(angle - turns * 0x1.921fb544p+1) - turns * 0x1.0b4611a626331p-33), z = r * r;
  const V y = fma(r * z, polynomial(z, -0.1666666F, 0.008333069F, -0.00019809778F, 2.606103e-06F), r);
  return bits_xor(at_most(at_least(y, V(-1.0F)), V(1.0F)), bits_shift_left(narrowed(n) + 0x1.8p23F, 31));
}

/// `y`, except in the lanes where x is too large for `sine_of_moderate`.
template <double (*function)(double), class V>
SOFIE_INLINE V with_huge_angles(const V& x, const V& y) {
  const typename V::Mask is_huge = !is_moderate(x);
  return lane_bits(is_huge) == 0 ? y : select(is_huge, in_double<function>(x), y);
}

template <class V>
SOFIE_INLINE typename V::Mask is_steep(const V& x) {
  return bits_less(V(0.5F), abs(x));
}

/// asin |x| up to |x| = 1/2, and beyond that half of acos |x|.
template <class V>
SOFIE_INLINE V reduced_asin(const V& x) {
  const V a = quietly_at_most(abs(x), V(2.0F));
  const V z = pinned(select(is_steep(a), (1.0F - a) * 0.5F, a * a)), s = select(is_steep(a), sqrt(z), a);
  return fma(s * z, polynomial(z, 0.16666752F, 0.074953094F, 0.04546915F, 0.024184778F, 0.042158306F), s);
}

/// pi/2 + x
template <class V>
SOFIE_INLINE V plus_half_pi(const V& x) {
  return pinned(x - 4.371139e-08F) + 1.5707964F;
}

}  // namespace math_detail

/// Within 2.5 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfFloats<V> sin(const V& x) {
  using namespace math_detail;
  return with_huge_angles<sin>(x, bits_xor(sine_of_moderate<false>(x), sign_bit(x)));
}

/// Within 2.5 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfFloats<V> cos(const V& x) {
  using namespace math_detail;
  return with_huge_angles<cos>(x, sine_of_moderate<true>(x));
}

template <class V>
SOFIE_INLINE OfFloats<V> tan(const V& x) {
  return in_double<tan>(x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> atan(const V& x) {
  using namespace math_detail;
  const V a = abs(x);
  const typename V::Mask is_large = bits_less(V(1.0F), a);
  const V t = pinned(select(is_large, -1.0F / pinned(select(is_large, a, V(1.0F))), a)), z = t * t;
  const V tail = polynomial(z, -0.33333153F, 0.19993769F, -0.14211024F, 0.10665893F, -0.075519934F, 0.043209426F,
                            -0.01636652F, 0.0029203598F);
  const V y = fma(t * z, tail, t);
  return copysign(select(is_large, plus_half_pi(y), y), x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> asin(const V& x) {
  using namespace math_detail;
  const V y = reduced_asin(x);
  return copysign(select(is_steep(x), plus_half_pi(y * -2.0F), y), x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> acos(const V& x) {
  using namespace math_detail;
  const V y = reduced_asin(x), complement = plus_half_pi(select(is_steep(x), -y, -copysign(y, x)));
  return select(is_steep(x), select(bits_less(x, V(0.0F)), complement, y) * 2.0F, complement);
}

}  // namespace sofie_runtime
