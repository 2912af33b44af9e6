// The one NaN of reproducible outputs. Processors differ in the sign and payload of the NaNs that they make.
#pragma once

#include <type_traits>

#include "runtime_templates/core/half.hpp"

namespace sofie_runtime {

template <class T>
struct NanBits {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>>;
  static constexpr int mantissa = sizeof(T) == 8 ? 52 : sizeof(T) == 4 ? 23 : std::is_same_v<T, Float16> ? 10 : 7;
  static constexpr Bits magnitude = static_cast<Bits>(~Bits{0}) >> 1, infinity = magnitude >> mantissa << mantissa;

  SOFIE_INLINE static bool is_nan(const T& x) { return (bit_cast<Bits>(x) & magnitude) > infinity; }
  SOFIE_INLINE static T standard() { return bit_cast<T>(static_cast<Bits>(infinity | Bits{1} << (mantissa - 1))); }
};

}  // namespace sofie_runtime
