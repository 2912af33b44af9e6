// Activation functions of double vectors. The error bounds hold whether or not fma is fused.
#pragma once

#include "runtime_templates/math/double_exp_log.hpp"

namespace sofie_runtime {

namespace math_detail {

/// erfc(x) e^(x^2), for 0.5 <= x <= 28.5. From 0 on it is finite.
template <class V>
SOFIE_INLINE V scaled_erfc(const V& x) {
  return polynomial((x - 3.0) / (x + 3.0), 0.6265040291348648, -0.06781055306229068, -0.023781147176725317,
                    0.06482257935139218, -0.05963683170766029, 0.03415401367151902, -0.011885257459063192,
                    0.001264695916617817, 0.0009443451738468629, -0.0003899162225816903, -5.2579829867437477e-05,
                    6.255020155909812e-05, 2.474242273534989e-06, -1.0052280744710062e-05, -3.63569478814596e-07,
                    1.7409631411291373e-06, 1.7247226107965207e-07, -3.151207025109556e-07, -6.089554778888001e-08,
                    5.601332875125757e-08, 1.1479083913520802e-08, -7.746241623897092e-09) /
         (x + 0.5);
}

/// For |x| <= 1.
template <class V>
SOFIE_INLINE V erf_near_zero(const V& x) {
  return fma(
      x,
      polynomial(x * x, 0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
                 0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
                 1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10),
      x);
}

/// e^-|x|
template <class V>
SOFIE_INLINE V decay(const V& x) {
  const Exponential<V> e = split_exp<2 * 1023>(quietly_at_least(-abs(x), V(-750.0)));
  return times_power(pinned(e.r + e.rest) + 1.0, e.exponent);
}

}  // namespace math_detail

/// Within 2.5 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfDoubles<V> tanh(const V& x) {
  const V a = quietly_at_most(abs(x), V(20.0)), half = math_detail::half_of_expm1(a + a);
  return copysign(half / (half + 1.0), x);
}

/// Within 2.5 ulp, and never outside [0, 1].
template <class V>
SOFIE_INLINE OfDoubles<V> sigmoid(const V& x) {
  const V e = math_detail::decay(x);
  return select(bits_less(x, V(0.0)), e, V(1.0)) / (e + 1.0);
}

/// log(1 + e^x), within 2 ulp.
template <class V>
SOFIE_INLINE OfDoubles<V> softplus(const V& x) {
  using namespace math_detail;
  // From 1/2 on, 1 + e = 2 (1 + (e - 1) / 2) is exact.
  const V e = decay(x);
  const typename V::Mask is_small = bits_less(e, V(0.5));
  const LogParts<V> parts{select(is_small, V(0.0), V(1.0)), select(is_small, e, fma(e, V(0.5), V(-0.5)))};
  return quietly_at_least(x, V(0.0)) + log_plus(parts, V(0.0));
}

/// Within 2 ulp, and never outside [-1, 1].
template <class V>
SOFIE_INLINE OfDoubles<V> erf(const V& x) {
  using namespace math_detail;
  const V a = quietly_at_most(abs(x), V(6.0));
  const Exponential<V> e = split_exp<1023>(-a * a);
  const V beyond = fma((pinned(e.r + e.rest) + 1.0) * power_of_two(e.exponent), -scaled_erfc(a), V(1.0));
  return copysign(select(bits_less(a, V(1.0)), erf_near_zero(a), beyond), x);
}

/// x Phi(x), within 6 ulp, also in the negative tail.
template <class V>
SOFIE_INLINE OfDoubles<V> gelu(const V& x) {
  using namespace math_detail;
  const V a = quietly_at_most(abs(x), V(40.0)), z = a * 0.7071067811865476;
  // The square of 26 leading bits is exact.
  const V head = bits_and(a, V::from_bits(~std::uint64_t{0} << 27));
  const Exponential<V> e = split_exp<2 * 1023>(head * -0.5 * head, pinned(head - a) * 0.5 * (head + a));
  const V tail = times_power(a * 0.5 * scaled_erfc(z) * (pinned(e.r + e.rest) + 1.0), e.exponent);
  const V near_zero = copysign(a, x) * 0.5 * (copysign(erf_near_zero(z), x) + 1.0);
  return copysign(select(bits_less(z, V(0.5)), near_zero, quietly_at_least(x, V(0.0)) - tail), x);
}

}  // namespace sofie_runtime
