// Signs, rounding and comparisons of doubles, as basic.hpp has for floats. All are exact.
#pragma once

#include <cmath>

namespace sofie_runtime {

inline double abs(double x) { return std::fabs(x); }
inline double copysign(double magnitude, double sign) { return std::copysign(magnitude, sign); }
inline bool is_nan(double x) { return std::isnan(x); }
inline bool is_inf(double x) { return std::isinf(x); }
inline double round_even(double x) { return std::nearbyint(x); }
inline double floor(double x) { return std::floor(x); }
inline double ceil(double x) { return std::ceil(x); }
inline double trunc(double x) { return std::trunc(x); }

/// Zeros and NaN are returned as they are.
inline double sign(double x) { return x > 0 || x < 0 ? copysign(1.0, x) : x; }

/// NaN if either is NaN, and `a` if they are equal.
inline double maximum(double a, double b) { return b > a || is_nan(b) ? b : a; }
inline double minimum(double a, double b) { return b < a || is_nan(b) ? b : a; }

}  // namespace sofie_runtime
