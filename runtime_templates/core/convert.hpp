// Conversions between element types, defined for every value and the same on every machine.
#pragma once

#include <limits>
#include <type_traits>

#include "runtime_templates/core/half.hpp"

namespace sofie_runtime {

template <class T>
inline constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
inline constexpr T lowest_of = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T highest_of = std::numeric_limits<T>::max();

/// Integers wrap. A float becomes an integer by truncation: NaN gives 0, and the result saturates at the limits of a
/// 32- or 64-bit type, while narrower types take the low bits of the int32.
template <class To, class From>
SOFIE_PORTABLE To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (is_half<From>) {
    return convert<To>(static_cast<float>(x));
  } else if constexpr (is_half<To>) {
    return To::nearest(static_cast<double>(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From> && sizeof(To) < 4) {
    return static_cast<To>(convert<std::int32_t>(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To lowest = lowest_of<To>, highest = highest_of<To>;
    if (x >= static_cast<From>(highest)) return highest;
    if (x > static_cast<From>(lowest)) return static_cast<To>(x);
    return x < 0 ? lowest : 0;
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

}  // namespace sofie_runtime
