// Exponentials, logarithms and powers of doubles, with the special cases of C99.
#pragma once

#include "runtime_templates/math/double_pair.hpp"

namespace sofie_runtime {

namespace math_detail {

/// The high part has 40 bits, so its product with an exponent is exact.
inline constexpr Pair ln2{0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};

/// x 2^n, for |n| <= 2044.
SOFIE_PORTABLE inline double scaled(double x, int n) {
  const auto power = [](int k) { return bit_cast<double>(static_cast<std::uint64_t>(k + 1023) << 52); };
  return mul(mul(x, power(n / 2)), power(n - n / 2));
}

/// e^x = 2^exponent (1 + r + rest)
struct Exponential {
  int exponent;
  double r, rest;
};

/// For |x| <= 1000.
SOFIE_PORTABLE inline Exponential split_exp(Pair x) {
  const double n = nearest_whole(mul(x.high, 1.4426950408889634));
  const auto [r, lost] = exact_sum(opaque(x.high - mul(n, ln2.high)), x.low - mul(n, ln2.low));
  const double tail =
      horner(r, {0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326061, 0.001388888888888285,
                 0.00019841269875078824, 2.4801587327977992e-05, 2.7557255073124777e-06, 2.75572710121244e-07,
                 2.510535295938823e-08, 2.0915668712465504e-09});
  return {static_cast<int>(n), r, mul(mul(r, r), tail) + (lost + mul(lost, r))};
}

/// e^x 2^shift
SOFIE_PORTABLE inline double exp_of_pair(Pair x, int shift = 0) {
  if (is_nan(x.high)) return x.high;
  if (abs(x.high) > 1000) return x.high > 0 ? infinity() : 0;
  const Exponential e = split_exp(x);
  const Pair sum = ordered_sum(1, e.r);
  return scaled(sum.high + opaque(sum.low + e.rest), e.exponent + shift);
}

/// For a positive finite x. Good to some 64 bits, which pow needs.
SOFIE_PORTABLE inline Pair log_as_pair(double x) {
  // x = 2^n m, with m between sqrt(1/2) and sqrt(2).
  const bool subnormal = x < 0x1p-1022;
  const auto bits = bit_cast<std::int64_t>(mul(x, opaque(subnormal ? 0x1p52 : 1.0)));
  const std::int64_t exponent = (bits - bit_cast<std::int64_t>(0.7071067811865476)) >> 52;
  const auto m = bit_cast<double>(bits - exponent * (std::int64_t{1} << 52));
  const auto n = static_cast<double>(exponent - (subnormal ? 52 : 0));

  // log m = 2 s + 2/3 s^3 + s^5 tail(s^2), with s = (m - 1) / (m + 1).
  const double above = opaque(m - 1);
  const Pair below = ordered_sum(1, m);
  const double s = opaque(above / below.high);
  const Pair back = times({s, 0}, below), square = exact_product(s, s);
  const double s_low = opaque(opaque(above - back.high) - back.low) / below.high, z = square.high;
  const Pair cubic = times(square, times({s, 0}, {0x1.5555555555555p-1, 0x1.5555555555555p-55}));
  const double tail = horner(z, {0.4, 0.28571428571429364, 0.22222222221655907, 0.181818183353876, 0.15384594963074136,
                                 0.13334804663624336, 0.11706237148816372, 0.11723170160799075});
  const double rest = mul(mul(mul(z, z), s), tail) + (cubic.low + mul(s_low + s_low, 1 + z + mul(z, z)));

  const Pair log_m = ordered_sum(s + s, cubic.high), sum = ordered_sum(mul(n, ln2.high), log_m.high);
  return ordered_sum(sum.high, sum.low + log_m.low + mul(n, ln2.low) + rest);
}

/// a^b for a >= 0 and b other than 0; neither is NaN.
SOFIE_PORTABLE inline double pow_of_nonnegative(double a, double b) {
  if (a == 1) return 1;
  if (a == 0 || is_inf(a) || abs(b) > 0x1p64) return (a > 1) == (b > 0) ? infinity() : 0;
  return exp_of_pair(times(log_as_pair(a), {b, 0}));
}

}  // namespace math_detail

/// Within 1 ulp.
SOFIE_PORTABLE inline double exp(double x) { return math_detail::exp_of_pair({x, 0}); }

/// Within 1.5 ulp.
SOFIE_PORTABLE inline double expm1(double x) {
  using namespace math_detail;
  if (is_nan(x)) return x;
  if (x == 0) return x;
  if (abs(x) >= 40) return exp(x) - 1;
  const Exponential e = split_exp({x, 0});
  const Pair whole = exact_sum(1, -scaled(1, -e.exponent)), sum = ordered_sum(whole.high, e.r);
  return scaled(sum.high + opaque(sum.low + whole.low + e.rest), e.exponent);
}

/// Within 1 ulp.
SOFIE_PORTABLE inline double log(double x) {
  using namespace math_detail;
  if (is_nan(x)) return x;
  if (x > 0) return is_inf(x) ? x : log_as_pair(x).high;
  return x == 0 ? -infinity() : not_a_number();
}

/// Within 1 ulp.
SOFIE_PORTABLE inline double log1p(double x) {
  using namespace math_detail;
  if (is_nan(x)) return x;
  if (abs(x) < 0x1p-30) return x - mul(mul(x, x), 0.5);
  if (x <= -1 || is_inf(x)) return log(1 + x);
  const Pair sum = exact_sum(1, x), y = log_as_pair(sum.high);
  return y.high + (y.low + opaque(sum.low / sum.high));
}

/// Within 1.5 ulp, and exact where a whole power is a double. The exponents -1 to 4 take a shortcut, which makes
/// pow(a, 2) equal to a * a and leaves pow(a, 4) within 2 ulp.
SOFIE_PORTABLE inline double pow(double a, double b) {
  if (b == 2) return mul(a, a);
  if (b == 3) return mul(mul(a, a), a);
  if (b == 4) return mul(mul(a, a), mul(a, a));
  if (b == 1) return a;
  if (b == -1) return quotient(1.0, opaque(a));
  if (b == 0 || a == 1) return 1;
  if (is_nan(a) || is_nan(b)) return math_detail::not_a_number();
  const bool is_whole = trunc(b) == b;
  if (a < 0 && !is_inf(a) && !is_whole) return math_detail::not_a_number();
  const double magnitude = b == 0.5 ? std::sqrt(abs(a)) : math_detail::pow_of_nonnegative(abs(a), b);
  const double half = mul(b, 0.5);
  return is_whole && trunc(half) != half ? copysign(magnitude, a) : magnitude;
}

}  // namespace sofie_runtime
