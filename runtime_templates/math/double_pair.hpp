// Numbers of twice the precision of a double. T is a double, or a vector of them.
//
// Nothing here uses fma, since it must be exact also where that is not fused.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime::math_detail {

/// Lets a number stand for a vector, by keeping the parameter out of deduction.
template <class T>
using OrNumber = const std::common_type_t<T>&;

// What a double and a vector spell differently.
using sofie_runtime::mul;
template <class V>
SOFIE_INLINE OfDoubles<V> mul(const V& a, OrNumber<V> b) {
  return a * b;
}
template <class T>
SOFIE_INLINE T settled(const T& x) {
  if constexpr (has_doubles<T>) {
    return pinned(x);
  } else {
    return opaque(x);
  }
}

/// c[0] + c[1] x + c[2] x^2 + ...
template <class T, std::size_t size>
SOFIE_INLINE T horner(const T& x, const double (&c)[size]) {
  T sum = c[size - 1];
  SOFIE_UNROLL
  for (std::size_t k = 2; k <= size; ++k) sum = mul(sum, x) + c[size - k];
  return sum;
}

/// high + low, where low is much the smaller.
template <class T>
struct Pair {
  T high, low;
};

/// For |a| >= |b|, or a = 0.
template <class T>
SOFIE_INLINE Pair<T> ordered_sum(OrNumber<T> a, const T& b) {
  const T sum = settled(a + b);
  return {sum, settled(b - settled(sum - a))};
}

template <class T>
SOFIE_INLINE Pair<T> exact_sum(const T& a, const T& b) {
  const T sum = settled(a + b), part = settled(sum - a);
  return {sum, settled(a - settled(sum - part)) + settled(b - part)};
}

/// Veltkamp's two halves of 26 bits, whose products are exact. For |x| < 2^996.
template <class T>
SOFIE_INLINE Pair<T> halves(const T& x) {
  const T spread = mul(x, 0x1p27 + 1), high = settled(spread - settled(spread - x));
  return {high, settled(x - high)};
}

/// Dekker's product, exact unless it underflows.
template <class T>
SOFIE_INLINE Pair<T> exact_product(const T& a, const T& b) {
  const Pair<T> x = halves(a), y = halves(b);
  const T product = mul(a, b), rest = settled(mul(x.high, y.high) - product);
  return {product, settled(settled(rest + mul(x.high, y.low)) + mul(x.low, y.high)) + mul(x.low, y.low)};
}

template <class T>
SOFIE_INLINE Pair<T> times(const Pair<T>& a, OrNumber<T> b) {
  const Pair<T> product = exact_product(a.high, b);
  return {product.high, product.low + mul(a.low, b)};
}

template <class T>
SOFIE_INLINE Pair<T> times(const Pair<T>& a, const Pair<T>& b) {
  const Pair<T> product = exact_product(a.high, b.high);
  return {product.high, product.low + (mul(a.high, b.low) + mul(a.low, b.high))};
}

}  // namespace sofie_runtime::math_detail
