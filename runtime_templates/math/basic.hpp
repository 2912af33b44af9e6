// Signs, rounding and comparisons of float vectors. All are exact.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <class V>
SOFIE_INLINE V abs(const V& x) {
  return bits_and(x, V::from_bits(0x7fffffffU));
}

template <class V>
SOFIE_INLINE V copysign(const V& magnitude, const V& sign) {
  return bits_or(abs(magnitude), bits_and(sign, V::from_bits(0x80000000U)));
}

template <class V>
SOFIE_INLINE typename V::Mask is_nan(const V& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class V>
SOFIE_INLINE typename V::Mask is_inf(const V& x) {
  return abs(x) == V::from_bits(0x7f800000U);
}

template <class V>
SOFIE_INLINE V round_even(const V& x) {
  const V a = abs(x), no_fraction = 0x1p23F;
  return select(a < no_fraction, copysign(pinned(a + no_fraction) - no_fraction, x), x);
}

template <class V>
SOFIE_INLINE V floor(const V& x) {
  const V nearest = round_even(x);
  return select(nearest > x, nearest - 1.0F, nearest);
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
  return select(x > 0.0F, V(1.0F), select(x < 0.0F, V(-1.0F), x));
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
