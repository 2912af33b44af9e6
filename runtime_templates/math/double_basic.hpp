// Signs, rounding and comparisons of doubles, as basic.hpp has for floats. All are exact.
#pragma once

#include <cmath>

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

inline constexpr std::uint64_t bits_of_infinity = std::uint64_t{0x7ff} << 52;

SOFIE_PORTABLE inline double abs(double x) { return std::fabs(x); }
SOFIE_PORTABLE inline double copysign(double magnitude, double sign) { return std::copysign(magnitude, sign); }
SOFIE_PORTABLE inline bool is_nan(double x) {
  return bit_cast<std::uint64_t>(x) << 1 > hidden_bits(bits_of_infinity << 1);
}
SOFIE_PORTABLE inline bool is_inf(double x) {
  return bit_cast<std::uint64_t>(x) << 1 == hidden_bits(bits_of_infinity << 1);
}
SOFIE_PORTABLE inline double round_even(double x) { return std::nearbyint(x); }
SOFIE_PORTABLE inline double floor(double x) { return std::floor(x); }
SOFIE_PORTABLE inline double ceil(double x) { return std::ceil(x); }
SOFIE_PORTABLE inline double trunc(double x) { return std::trunc(x); }

/// Zeros and NaN are returned as they are.
SOFIE_PORTABLE inline double sign(double x) { return x == 0 || is_nan(x) ? x : copysign(1.0, x); }

/// NaN if either is NaN, and `a` if they are equal.
SOFIE_PORTABLE inline double maximum(double a, double b) { return b > a || is_nan(b) ? b : a; }
SOFIE_PORTABLE inline double minimum(double a, double b) { return b < a || is_nan(b) ? b : a; }

}  // namespace sofie_runtime
