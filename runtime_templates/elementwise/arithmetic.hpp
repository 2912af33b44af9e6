// The cheap elementwise functions of compiler/ir/function.hpp. Generated code and the evaluator both call them, so a
// folded constant has the bits that running would give.
//
// An operand is a vector (a single float or double is one of one lane), an integer, or a truth: a bool or a vector's
// Mask. The operands of one call have one type. Integer arithmetic wraps, and never traps.
#pragma once

#include <type_traits>

#include "runtime_templates/math/basic.hpp"

namespace sofie_runtime::fn {

template <class T, class = void>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<T, std::void_t<decltype(T::lanes)>> = true;

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// As an unsigned type too wide to be promoted to int, so that overflow is defined.
template <class T>
SOFIE_PORTABLE constexpr auto wrapping(T x) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here
  return static_cast<std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>>(x);
}

// Numbers.

template <class T>
SOFIE_INLINE T add(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    return static_cast<T>(wrapping(a) + wrapping(b));
  } else if constexpr (std::is_floating_point_v<T>) {
    return kept_apart(a + b);
  } else {
    return a + b;
  }
}

template <class T>
SOFIE_INLINE T subtract(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    return static_cast<T>(wrapping(a) - wrapping(b));
  } else if constexpr (std::is_floating_point_v<T>) {
    return kept_apart(a - b);
  } else {
    return a - b;
  }
}

template <class T>
SOFIE_INLINE T multiply(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    return static_cast<T>(wrapping(a) * wrapping(b));
  } else if constexpr (is_vector<T>) {
    return a * b;
  } else {
    return mul(a, b);
  }
}

/// One step of a matrix product of single elements.
template <class T>
SOFIE_INLINE T add_product(T a, T b, T sum) {
  if constexpr (is_integer<T>) {
    return fn::add(sum, fn::multiply(a, b));
  } else {
    return multiply_add(a, b, sum);
  }
}

template <class T>
SOFIE_INLINE T negate(const T& x) {
  if constexpr (is_integer<T>) {
    return fn::subtract(T{0}, x);
  } else {
    return -x;
  }
}

template <class T>
SOFIE_INLINE T divide(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return fn::negate(a);
    }
    return b == 0 ? b : static_cast<T>(a / b);
  } else {
    return a / b;
  }
}

// Where these name a function of the runtime first, that hides their own name, and each vector type finds its overload.

template <class T>
SOFIE_INLINE T at_least(const T& x, const T& low) {
  using sofie_runtime::at_least;
  if constexpr (is_vector<T>) {
    return at_least(x, low);
  } else {
    return low > x ? low : x;
  }
}

template <class T>
SOFIE_INLINE T at_most(const T& x, const T& high) {
  using sofie_runtime::at_most;
  if constexpr (is_vector<T>) {
    return at_most(x, high);
  } else {
    return high < x ? high : x;
  }
}

template <class T>
SOFIE_INLINE T maximum(const T& a, const T& b) {
  if constexpr (std::is_integral_v<T>) {
    return fn::at_least(a, b);
  } else {
    return sofie_runtime::maximum(a, b);
  }
}

template <class T>
SOFIE_INLINE T minimum(const T& a, const T& b) {
  if constexpr (std::is_integral_v<T>) {
    return fn::at_most(a, b);
  } else {
    return sofie_runtime::minimum(a, b);
  }
}

template <class T>
SOFIE_INLINE T abs(const T& x) {
  if constexpr (std::is_unsigned_v<T>) {
    return x;
  } else if constexpr (is_integer<T>) {
    return x < 0 ? fn::negate(x) : x;
  } else {
    return sofie_runtime::abs(x);
  }
}

template <class T>
SOFIE_INLINE T sign(const T& x) {
  if constexpr (is_integer<T>) {
    return x > 0 ? T{1} : static_cast<T>(x == 0 ? 0 : -1);
  } else {
    return sofie_runtime::sign(x);
  }
}

// Floats.

using sofie_runtime::ceil;
using sofie_runtime::floor;
using sofie_runtime::is_inf;
using sofie_runtime::is_nan;
using sofie_runtime::round_even;

template <class V>
SOFIE_INLINE V fma(const V& a, const V& b, const V& c) {
  using sofie_runtime::fma;
  return fma(a, b, c);
}

template <class V>
SOFIE_INLINE V sqrt(const V& x) {
  using sofie_runtime::sqrt;
  return sqrt(x);
}

// Comparisons.

template <class T>
SOFIE_INLINE auto equal(const T& a, const T& b) {
  if constexpr (std::is_arithmetic_v<T> || is_vector<T>) {
    return a == b;
  } else {
    return !(a != b);  // Masks have no ==.
  }
}

template <class T>
SOFIE_INLINE auto less(const T& a, const T& b) {
  return a < b;
}

template <class T>
SOFIE_INLINE auto less_equal(const T& a, const T& b) {
  return a <= b;
}

// Truths and bits.

template <class T>
SOFIE_INLINE T both(const T& a, const T& b) {
  using sofie_runtime::both;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(a & b);
  } else {
    return both(a, b);
  }
}

template <class T>
SOFIE_INLINE T either(const T& a, const T& b) {
  using sofie_runtime::either;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(a | b);
  } else {
    return either(a, b);
  }
}

template <class T>
SOFIE_INLINE T differ(const T& a, const T& b) {
  if constexpr (is_integer<T>) {
    return static_cast<T>(a ^ b);
  } else {
    return a != b;
  }
}

template <class T>
SOFIE_INLINE T invert(const T& x) {
  if constexpr (is_integer<T>) {
    return static_cast<T>(~x);
  } else {
    return !x;
  }
}

template <class T>
SOFIE_INLINE T shift_left(const T& x, const T& count) {
  return wrapping(count) < 8 * sizeof(T) ? static_cast<T>(wrapping(x) << count) : T{0};
}

/// A signed integer keeps its sign.
template <class T>
SOFIE_INLINE T shift_right(const T& x, const T& count) {
  return static_cast<T>(wrapping(count) < 8 * sizeof(T) ? x >> count : x >> (8 * sizeof(T) - 1) >> 1);
}

/// A model may choose in order to avoid a flag, as in 1 / where(x == 0, 1, x), so the choice must come first.
template <class Truth, class T>
SOFIE_INLINE T select(const Truth& condition, const T& yes, const T& no) {
  using sofie_runtime::select;
  if constexpr (is_vector<T>) {
    return speculates ? pinned(select(condition, yes, no)) : select(condition, yes, no);
  } else if constexpr (std::is_integral_v<Truth>) {
    return condition ? yes : no;
  } else {
    return fn::either(fn::both(condition, yes), fn::both(!condition, no));
  }
}

/// 1 in the lanes that are set, and 0 in the others.
template <class V>
SOFIE_INLINE V to_number(const typename V::Mask& mask) {
  return fn::select(mask, V(1.0F), V(0.0F));
}

}  // namespace sofie_runtime::fn
