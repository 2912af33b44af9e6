// Signs, rounding and comparisons of float vectors. All are exact.
//
// No function in this folder raises the invalid, division-by-zero or overflow flag unless C's does, since programs
// trap them. Both sides of a `select` are computed, so an operand that one side cannot take is replaced beforehand.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <class V>
SOFIE_INLINE V infinite() {
  return V::from_bits(0x7f800000U);
}

template <class V>
SOFIE_INLINE V undefined() {
  return V::from_bits(0x7fc00000U);
}

/// x where the mask is set and 0 elsewhere, chosen before anything is computed from it.
template <class V>
SOFIE_INLINE V only_where(const typename V::Mask& mask, const V& x) {
  return pinned(select(mask, x, V(0.0F)));
}

template <class V>
SOFIE_INLINE V abs(const V& x) {
  return bits_and(x, V::from_bits(0x7fffffffU));
}

template <class V>
SOFIE_INLINE V sign_bit(const V& x) {
  return bits_and(x, V::from_bits(0x80000000U));
}

template <class V>
SOFIE_INLINE V copysign(const V& magnitude, const V& sign) {
  return bits_or(abs(magnitude), sign_bit(sign));
}

template <class V>
SOFIE_INLINE typename V::Mask is_nan(const V& x) {
  return fast_math ? bits_less(infinite<V>(), abs(x)) : x != x;  // NOLINT(misc-redundant-expression)
}

template <class V>
SOFIE_INLINE typename V::Mask is_inf(const V& x) {
  return abs(x) == infinite<V>();
}

template <class V>
SOFIE_INLINE V round_even(const V& x) {
  const V a = abs(x), no_fraction = 0x1p23F;
  return select(bits_less(a, no_fraction), copysign(pinned(a + no_fraction) - no_fraction, x), x);
}

template <class V>
SOFIE_INLINE V floor(const V& x) {
  // Both have one sign. The bits of negative floats are in reverse order.
  const V nearest = round_even(x), reversal = bits_shift_right(x, 31);
  return select(bits_less(bits_xor(x, reversal), bits_xor(nearest, reversal)), nearest - 1.0F, nearest);
}

template <class V>
SOFIE_INLINE V ceil(const V& x) {
  return -floor(-x);
}

template <class V>
SOFIE_INLINE V trunc(const V& x) {
  return copysign(floor(abs(x)), x);
}

/// Zeros and NaN are returned as they are.
template <class V>
SOFIE_INLINE V sign(const V& x) {
  return select(either(x == 0.0F, is_nan(x)), x, copysign(V(1.0F), x));
}

/// NaN if either is NaN, and `a` if they are equal.
template <class V>
SOFIE_INLINE V maximum(const V& a, const V& b) {
  return select(is_nan(b), b, at_least(a, b));
}

template <class V>
SOFIE_INLINE V minimum(const V& a, const V& b) {
  return select(is_nan(b), b, at_most(a, b));
}

}  // namespace sofie_runtime
