// The powers and remainders of compiler/ir/function.hpp, for float vectors, doubles and integers.
#pragma once

#include "runtime_templates/elementwise/arithmetic.hpp"
#include "runtime_templates/math/double_exp_log.hpp"
#include "runtime_templates/math/in_double.hpp"
#include "runtime_templates/math/pow.hpp"

namespace sofie_runtime::fn {

namespace power_detail {

/// A negative exponent gives the truncated quotient, which is 0 unless the base is 1 or -1.
template <class T>
SOFIE_PORTABLE T integer_pow(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  T result = 1;
  for (auto rest = wrapping(exponent); rest != 0; rest >>= 1) {
    if ((rest & 1) != 0) result = fn::multiply(result, base);
    base = fn::multiply(base, base);
  }
  return result;
}

/// fmod is exact, so every library gives the same bits.
SOFIE_PORTABLE inline double truncated_remainder(double a, double b) { return std::fmod(a, b); }

SOFIE_PORTABLE inline double floored_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return std::signbit(rest) != std::signbit(b) ? opaque(rest + b) : rest;
}

}  // namespace power_detail

template <class T>
SOFIE_INLINE T pow(const T& base, const T& exponent) {
  if constexpr (is_integer<T>) {
    return power_detail::integer_pow(base, exponent);
  } else {
    return sofie_runtime::pow(base, exponent);
  }
}

template <class T>
SOFIE_INLINE T remainder(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    return b == 0 ? b : fn::subtract(a, fn::multiply(fn::divide(a, b), b));
  } else {
    return in_double<power_detail::truncated_remainder>(a, b);
  }
}

template <class T>
SOFIE_INLINE T modulo(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    const T rest = fn::remainder(a, b);
    return rest != 0 && (rest > 0) != (b > 0) ? fn::add(rest, b) : rest;
  } else {
    return in_double<power_detail::floored_remainder>(a, b);
  }
}

}  // namespace sofie_runtime::fn
