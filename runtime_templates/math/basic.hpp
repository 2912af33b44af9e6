// Signs, rounding and comparisons of vectors of floats or doubles. All are exact.
//
// No function in this folder raises the invalid, division-by-zero or overflow flag unless C's does, since programs
// trap them. Both sides of a `select` are computed, so an operand that one side cannot take is replaced beforehand.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

/// The bit patterns of a vector's numbers.
template <class V>
struct Format {
  using Bits = BitsOf<NumberOf<V>>;
  static constexpr int sign_place = 8 * sizeof(Bits) - 1, fraction_bits = std::numeric_limits<NumberOf<V>>::digits - 1;
  static constexpr Bits sign = Bits{1} << sign_place, fraction = (Bits{1} << fraction_bits) - 1;
  static constexpr Bits infinity = ~sign & ~fraction, quiet_nan = infinity | infinity >> 1;
  /// From here on, every number is whole.
  static constexpr NumberOf<V> no_fraction = fraction + 1;
};

template <class V>
SOFIE_INLINE V infinite() {
  return V::from_bits(Format<V>::infinity);
}

template <class V>
SOFIE_INLINE V undefined() {
  return V::from_bits(Format<V>::quiet_nan);
}

/// x where the mask is set and 0 elsewhere, chosen before anything is computed from it.
template <class V>
SOFIE_INLINE V only_where(const typename V::Mask& mask, const V& x) {
  return pinned(select(mask, x, V(0.0F)));
}

template <class V>
SOFIE_INLINE V abs(const V& x) {
  return bits_and(x, V::from_bits(~Format<V>::sign));
}

template <class V>
SOFIE_INLINE V sign_bit(const V& x) {
  return bits_and(x, V::from_bits(Format<V>::sign));
}

template <class V>
SOFIE_INLINE V copysign(const V& magnitude, const V& sign) {
  return bits_or(abs(magnitude), sign_bit(sign));
}

template <class V>
SOFIE_INLINE typename V::Mask is_nan(const V& x) {
  return fast_math ? bits_less(infinite<V>(), abs(x)) : x != x;  // NOLINT(misc-redundant-expression)
}

/// A model may test for the NaN that a softmax makes of a masked row, and `fast_math` may swap a maximum's operands.
template <class V>
SOFIE_INLINE V at_least_or_nan(const V& x, const V& low) {
  if constexpr (fast_math) return select(is_nan(x), x, at_least(x, low));
  return at_least(x, low);
}

template <class V>
SOFIE_INLINE typename V::Mask is_inf(const V& x) {
  return abs(x) == infinite<V>();
}

template <class V>
SOFIE_INLINE V round_even(const V& x) {
  const V a = abs(x), no_fraction = Format<V>::no_fraction;
  return select(bits_less(a, no_fraction), copysign(pinned(a + no_fraction) - no_fraction, x), x);
}

template <class V>
SOFIE_INLINE V floor(const V& x) {
  // Both have one sign. The bits of negative floats are in reverse order.
  const V nearest = round_even(x), reversal = bits_shift_right(x, Format<V>::sign_place);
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
