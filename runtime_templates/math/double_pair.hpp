// What the double functions share: polynomials, and numbers of twice the precision. Nothing here uses fma, which is
// too slow to emulate for doubles. A function returns a NaN before it compares it, which would raise a flag.
#pragma once

#include "runtime_templates/math/double_basic.hpp"
#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime::math_detail {

SOFIE_PORTABLE inline double infinity() { return bit_cast<double>(std::uint64_t{bits_of_infinity}); }
SOFIE_PORTABLE inline double not_a_number() { return bit_cast<double>(bits_of_infinity | std::uint64_t{1} << 51); }

/// c[0] + c[1] x + c[2] x^2 + ...
template <std::size_t size>
SOFIE_INLINE double horner(double x, const double (&c)[size]) {
  double sum = c[size - 1];
  SOFIE_UNROLL
  for (std::size_t k = 2; k <= size; ++k) sum = mul(sum, x) + c[size - k];
  return sum;
}

/// For |x| < 2^51.
SOFIE_PORTABLE inline double nearest_whole(double x) { return opaque(opaque(x + 0x1.8p52) - 0x1.8p52); }

/// high + low, where low is much the smaller.
struct Pair {
  double high, low;
};

/// For |a| >= |b|, or a = 0.
SOFIE_PORTABLE inline Pair ordered_sum(double a, double b) {
  const double sum = opaque(a + b);
  return {sum, opaque(b - opaque(sum - a))};
}

SOFIE_PORTABLE inline Pair exact_sum(double a, double b) {
  const double sum = opaque(a + b), part = opaque(sum - a);
  return {sum, opaque(a - opaque(sum - part)) + opaque(b - part)};
}

/// Two halves of 26 bits, whose products are exact.
SOFIE_PORTABLE inline Pair halves(double x) {
  const auto high = bit_cast<double>((bit_cast<std::uint64_t>(x) + (1U << 26)) >> 27 << 27);
  return {high, opaque(x - high)};
}

/// Dekker's product, exact unless it overflows or underflows.
SOFIE_PORTABLE inline Pair exact_product(double a, double b) {
  const Pair x = halves(a), y = halves(b);
  const double product = mul(a, b), rest = opaque(mul(x.high, y.high) - product);
  return {product, opaque(opaque(rest + mul(x.high, y.low)) + mul(x.low, y.high)) + mul(x.low, y.low)};
}

SOFIE_PORTABLE inline Pair times(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return {product.high, product.low + (mul(a.high, b.low) + mul(a.low, b.high))};
}

}  // namespace sofie_runtime::math_detail
