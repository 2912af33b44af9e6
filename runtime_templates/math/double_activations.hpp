// Activation functions of doubles. tanh is in double_hyperbolic.hpp.
#pragma once

#include "runtime_templates/math/double_exp_log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// erfc(x) e^(x^2), for 0.5 <= x <= 28.5.
SOFIE_PORTABLE inline double scaled_erfc(double x) {
  return horner((x - 3) / (x + 3),
                {0.6265040291348648,     -0.06781055306229068,    -0.023781147176725317,   0.06482257935139218,
                 -0.05963683170766029,   0.03415401367151902,     -0.011885257459063192,   0.001264695916617817,
                 0.0009443451738468629,  -0.0003899162225816903,  -5.2579829867437477e-05, 6.255020155909812e-05,
                 2.474242273534989e-06,  -1.0052280744710062e-05, -3.63569478814596e-07,   1.7409631411291373e-06,
                 1.7247226107965207e-07, -3.151207025109556e-07,  -6.089554778888001e-08,  5.601332875125757e-08,
                 1.1479083913520802e-08, -7.746241623897092e-09}) /
         (x + 0.5);
}

}  // namespace math_detail

/// Within 2.5 ulp, and never outside [0, 1].
SOFIE_PORTABLE inline double sigmoid(double x) {
  if (is_nan(x)) return x;
  const double e = exp(-abs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

/// log(1 + e^x), within 2 ulp.
SOFIE_PORTABLE inline double softplus(double x) {
  return is_nan(x) ? x : maximum(opaque(x), 0.0) + log1p(exp(-abs(x)));
}

/// Within 2 ulp, and never outside [-1, 1].
SOFIE_PORTABLE inline double erf(double x) {
  using namespace math_detail;
  if (is_nan(x)) return x;
  const double a = minimum(abs(x), 6.0), square = mul(a, a);
  if (a >= 1) return copysign(1 - mul(exp(-square), scaled_erfc(a)), x);
  return x + mul(x, horner(square, {0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                                    -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                                    0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                                    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10}));
}

/// x Phi(x), within 6 ulp, also in the negative tail.
SOFIE_PORTABLE inline double gelu(double x) {
  using namespace math_detail;
  if (is_nan(x)) return x;
  const double z = mul(x, 0.7071067811865476);
  if (z >= -0.5) return mul(mul(0.5, x), 1 + erf(z));
  if (x < -40) return -0.0;
  return mul(mul(mul(0.5, x), scaled_erfc(-z)), exp_of_pair(exact_product(mul(-0.5, x), x)));
}

}  // namespace sofie_runtime
