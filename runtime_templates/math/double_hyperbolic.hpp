// Hyperbolic functions of doubles and their inverses, with the special cases of C99.
#pragma once

#include "runtime_templates/math/double_exp_log.hpp"

namespace sofie_runtime {

/// Within 2.5 ulp.
SOFIE_PORTABLE inline double sinh(double x) {
  if (is_nan(x)) return x;
  const double a = abs(x);
  if (a > 20) return copysign(math_detail::exp_of_pair({a, 0}, -1), x);
  const double e = expm1(a);
  return copysign(mul(0.5, e + e / (e + 1)), x);
}

/// Within 1.5 ulp.
SOFIE_PORTABLE inline double cosh(double x) {
  const double half = math_detail::exp_of_pair({abs(x), 0}, -1);
  return half + 0.25 / half;
}

/// Within 2.5 ulp, and never outside [-1, 1].
SOFIE_PORTABLE inline double tanh(double x) {
  if (is_nan(x)) return x;
  const double a = minimum(abs(x), 20.0), e = expm1(a + a);
  return copysign(e / (e + 2), x);
}

/// Within 2 ulp.
SOFIE_PORTABLE inline double asinh(double x) {
  if (is_nan(x)) return x;
  const double a = abs(x);
  if (a > 0x1p28) return copysign(log(a) + 0.6931471805599453, x);
  const double square = mul(a, a);
  return copysign(log1p(a + square / (1 + std::sqrt(1 + square))), x);
}

/// Within 2.5 ulp.
SOFIE_PORTABLE inline double acosh(double x) {
  if (is_nan(x)) return x;
  if (x < 1) return math_detail::not_a_number();
  const double t = x - 1;
  return x > 0x1p28 ? log(x) + 0.6931471805599453 : log1p(t + std::sqrt(t + t + mul(t, t)));
}

/// Within 2 ulp.
SOFIE_PORTABLE inline double atanh(double x) {
  if (is_nan(x)) return x;
  const double a = abs(x);
  if (a > 1) return math_detail::not_a_number();
  const double twice = mul(2.0, a);
  return copysign(mul(0.5, log1p(a < 0.5 ? twice + mul(twice, a) / (1 - a) : twice / (1 - a))), x);
}

}  // namespace sofie_runtime
