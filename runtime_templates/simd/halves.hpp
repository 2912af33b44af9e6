// The conversions of core/half.hpp, for whole vectors and with the same bits. T is Float16 or BFloat16.
#pragma once

#include <type_traits>

#include "runtime_templates/core/half.hpp"
#include "runtime_templates/math/basic.hpp"

namespace sofie_runtime {

namespace half_detail {

/// The difference between the exponent biases of float and float16, in a float's place.
inline constexpr std::uint32_t rebias = 112U << 23;

/// The bit pattern without its `dropped` low bits, rounded to even.
template <int dropped, class V>
SOFIE_INLINE V shortened(const V& x) {
  const V odd = bits_and(bits_shift_right(x, dropped), V::from_bits(1));
  return bits_shift_right(bits_add(bits_add(x, V::from_bits((1U << (dropped - 1)) - 1)), odd), dropped);
}

/// The low 15 bits of the nearest T to a, which is not negative.
template <class T, class V>
SOFIE_INLINE V magnitude_pattern(const V& a) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return shortened<16>(a);
  } else {
    // The last place of 0.5 is that of a subnormal float16.
    const V subnormal = bits_sub(a + 0.5F, V(0.5F));
    return select(bits_less(a, V(0x1p-14F)), subnormal,
                  shortened<13>(bits_sub(bits_lesser(a, V(0x1p16F)), V::from_bits(rebias))));
  }
}

/// The 16 bits of the nearest T, in the low half of each lane.
template <class T, class V>
SOFIE_INLINE V pattern_of(const V& x) {
  const V sign = bits_and(bits_shift_right(x, 16), V::from_bits(0x8000));
  return bits_or(sign, select(is_nan(x), V::from_bits(0x7fff), magnitude_pattern<T>(abs(x))));
}

/// The high half of each lane does not count.
template <class T, class V>
SOFIE_INLINE V value_of(const V& pattern) {
  const V high = bits_shift_left(pattern, 16);
  if constexpr (std::is_same_v<T, BFloat16>) {
    return high;
  } else {
    const V normal = bits_add(bits_shift_right(abs(high), 3), V::from_bits(rebias));
    const V finite = select(normal < 0x1p-14F, pinned(normal + normal) - 0x1p-14F, normal);
    return copysign(select(normal < 0x1p16F, finite, bits_or(normal, V::from_bits(0x7f800000U))), high);
  }
}

}  // namespace half_detail

template <class V, class T>
SOFIE_INLINE V load_halves(const T* p) {
  V number;
  load_integers(number, reinterpret_cast<const std::uint16_t*>(p));
  return half_detail::value_of<T>(number + 0x1p23F);
}

template <class V, class T>
SOFIE_INLINE void store_halves(const V& x, T* p) {
  store_integers(bits_to_number(half_detail::pattern_of<T>(x)), reinterpret_cast<std::uint16_t*>(p));
}

/// The nearest T, as a float.
template <class T, class V>
SOFIE_INLINE V rounded_to(const V& x) {
  return half_detail::value_of<T>(half_detail::pattern_of<T>(x));
}

}  // namespace sofie_runtime
