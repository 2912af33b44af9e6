// Logarithms of float vectors. The error bounds hold for every float, whether or not fma is fused.
#pragma once

#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/math/polynomial.hpp"

namespace sofie_runtime {

namespace math_detail {

/// x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
template <class V>
struct LogParts {
  V n, f;
};

/// For a positive normal x.
template <class V>
SOFIE_INLINE LogParts<V> split_normal(const V& x) {
  const V exponent = bits_shift_right(bits_sub(x, V(0.70710677F)), 23);
  return {bits_to_number(exponent), pinned(bits_sub(x, bits_shift_left(exponent, 23)) - 1.0F)};
}

/// For any positive, finite x. The others have finite parts too.
template <class V>
SOFIE_INLINE LogParts<V> split_for_log(const V& x) {
  // The bits of a subnormal count units of 2^-149.
  const typename V::Mask subnormal = bits_less(x, V(0x1p-126F));
  const LogParts<V> parts = split_normal(select(subnormal, bits_to_number(x), x));
  return {parts.n - select(subnormal, V(149.0F), V(0.0F)), parts.f};
}

template <class V>
SOFIE_INLINE V log_of_parts(const LogParts<V>& parts) {
  const V &n = parts.n, &f = parts.f;
  const V tail = polynomial(f, -0.49999988F, 0.33333325F, -0.2500161F, 0.20002013F, -0.1660843F, 0.14180596F,
                            -0.132475F, 0.12914729F, -0.0762317F);
  return fma(n, V(0x1.62e4p-1F), pinned(f + fma(tail, f * f, n * 0x1.7f7d1cp-20F)));
}

/// `y` where x is positive and finite, and log(x) elsewhere.
template <class V>
SOFIE_INLINE V with_log_limits(const V& x, const V& y) {
  const V unless_zero = select(bits_less(x, V(0.0F)), undefined<V>(), select(bits_less(x, infinite<V>()), y, x));
  return select(x == 0.0F, V::from_bits(Format<V>::sign | Format<V>::infinity), unless_zero);
}

}  // namespace math_detail

/// Within 1 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> log(const V& x) {
  using namespace math_detail;
  return with_log_limits(x, log_of_parts(split_for_log(x)));
}

/// Within 1.8 ulp.
template <class V>
SOFIE_INLINE OfFloats<V> log1p(const V& x) {
  using namespace math_detail;
  const V whole = x + 1.0F, inside = only_where(both(whole != 0.0F, !is_inf(x)), x);
  const V sum = pinned(inside + 1.0F), lost = inside - pinned(sum - 1.0F);
  return select(whole == 1.0F, x, with_log_limits(whole, log_of_parts(split_normal(sum)) + lost / sum));
}

/// For the kernels that serve both types. It is in double_exp_log.hpp.
template <class V>
SOFIE_INLINE OfDoubles<V> log1p(const V& x);

}  // namespace sofie_runtime
