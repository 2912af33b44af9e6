// Trigonometric functions of double vectors and their inverses, with the special cases of C99.
#pragma once

#include "runtime_templates/math/trig.hpp"
#include "runtime_templates/simd/doubles.hpp"

namespace sofie_runtime {

namespace math_detail {

/// Of what is left of |x| without its whole quadrants, in the moderate lanes.
template <class V>
struct Rotation {
  V quadrants;  // In the low bits.
  V sine, cosine;

  SOFIE_INLINE static Rotation of(const V& x) {
    const V a = only_where(is_moderate(x), abs(x)), count = count_quadrants(a);
    const Pair<V> r = less_quadrants(a, count);
    return {count, sin_near_zero(r), cos_near_zero(r)};
  }

  /// sin(|x| + further pi/2)
  SOFIE_INLINE V sin_after(unsigned further) const {
    const V count = bits_add(quadrants, V::from_bits(further));
    return bits_xor(select(is_odd(count), cosine, sine), sign_bit(bits_shift_left(count, 62)));
  }

  SOFIE_INLINE V tangent() const {
    return select(is_odd(quadrants), -cosine, sine) / pinned(select(is_odd(quadrants), sine, cosine));
  }

  SOFIE_INLINE static typename V::Mask is_odd(const V& count) { return bits_less(bits_shift_left(count, 63), V(0.0)); }
};

}  // namespace math_detail

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> sin(const V& x) {
  using namespace math_detail;
  return with_huge_angles<sin>(x, bits_xor(Rotation<V>::of(x).sin_after(0), sign_bit(x)));
}

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> cos(const V& x) {
  using namespace math_detail;
  return with_huge_angles<cos>(x, Rotation<V>::of(x).sin_after(1));
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> tan(const V& x) {
  using namespace math_detail;
  return with_huge_angles<tan>(x, bits_xor(Rotation<V>::of(x).tangent(), sign_bit(x)));
}

/// Within 1.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> atan(const V& x) {
  using namespace math_detail;
  // atan |x| = share pi/2 + atan t, with |t| <= 1/2.
  const V a = abs(x);
  const typename V::Mask is_small = bits_less(a, V(0.5)), is_large = bits_less(V(2.0), a);
  const V share = select(is_small, V(0.0), select(is_large, V(1.0), V(0.5)));
  const V t = pinned(select(is_small, a, select(is_large, V(-1.0), a - 1.0))) /
              pinned(select(is_small, V(1.0), select(is_large, a, a + 1.0)));
  const V z = t * t,
          tail = polynomial(z, -0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376,
                            -0.09090908620322523, 0.07692294712540285, -0.06666435677235948, 0.05879578429582425,
                            -0.05240099507994713, 0.04628024868570153, -0.03806653672057366, 0.025006503566489507,
                            -0.009215792047089858);
  const Pair<V> head = ordered_sum(share * half_pi, t);
  return copysign(head.high + fma(z * t, tail, fma(share, V(rest_of_half_pi), head.low)), x);
}

/// Within 3 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> asin(const V& x) {
  const V a = quietly_at_most(abs(x), V(2.0));
  const V squared_cosine = select(bits_less(a, V(0.5)), 1.0 - a * a, (1.0 - a) * (1.0 + a));
  return copysign(atan(a / sqrt(pinned(select(a == 1.0, V(0x1p-200), squared_cosine)))), x);
}

/// Within 2.5 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> acos(const V& x) {
  const V a = copysign(quietly_at_most(abs(x), V(2.0)), x);
  return atan(sqrt((1.0 - a) / pinned(select(a == -1.0, V(0x1p-200), 1.0 + a)))) * 2.0;
}

}  // namespace sofie_runtime
