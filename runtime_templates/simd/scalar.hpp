// Floating-point steps that no compiler may fuse or reorder, and the one-lane vector built from them.
//
// Scalar has the interface of the real vectors (vector_body.inc, wide_body.inc), lane for lane with the same results.
#pragma once

#include <cmath>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// clang takes the floating-point flags for unobservable: it computes both sides of a choice, or chooses last.
#if defined(__clang__)
inline constexpr bool speculates = true;
#else
inline constexpr bool speculates = false;
#endif

#if SOFIE_GEN_CUDA
/// nvcc never reorders, and fuses only the products that are not written as below.
template <class T>
SOFIE_INLINE T opaque(T x) {
  return x;
}

#if defined(__CUDA_ARCH__) || !defined(__NVCC__)
SOFIE_INLINE float mul(float a, float b) { return __fmul_rn(a, b); }
SOFIE_INLINE double mul(double a, double b) { return __dmul_rn(a, b); }
SOFIE_INLINE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
#else
// The host's pass over the same text, which computes no results.
SOFIE_INLINE float mul(float a, float b) { return a * b; }
SOFIE_INLINE double mul(double a, double b) { return a * b; }
SOFIE_INLINE float multiply_add(float a, float b, float c) { return std::fma(a, b, c); }
#endif
#else
/// Returns its argument, which the compiler then cannot merge with what is done to it next.
template <class T>
T opaque(T x) {
#if !SOFIE_GEN_REFERENCE
#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
  __asm__("" : "+x"(x));
  return x;
#elif defined(SOFIE_GNU_VECTORS)
  __asm__("" : "+w"(x));
  return x;
#endif
#endif
  if constexpr (reproducible || fast_math || speculates) {
    const volatile T stored = x;
    return stored;
  }
  return x;
}

/// Every floating-point product in the runtime is this, a vector's `*`, or an explicit fma.
inline float mul(float a, float b) { return opaque(a * b); }
inline double mul(double a, double b) { return opaque(a * b); }

/// a * b + c with one rounding, without the instruction. The product is exact in double; the sum is rounded to odd,
/// which leaves the rounding to float correct.
inline float emulated_fma(float a, float b, float c) {
  const double product = static_cast<double>(a) * static_cast<double>(b), addend = c;
  const double sum = product + addend;
  if (!std::isfinite(sum)) return static_cast<float>(sum);
  const double part = opaque(sum) - product;
  const double error = (product - (sum - part)) + (addend - part);
  auto bits = bit_cast<std::uint64_t>(sum);
  if (error != 0) bits = (bits - (std::signbit(error) != std::signbit(sum) ? 1 : 0)) | 1;
  return static_cast<float>(bit_cast<double>(bits));
}

/// a * b + c: fused where the machine can, and everywhere if results must be reproducible.
inline float multiply_add(float a, float b, float c) {
#if defined(FP_FAST_FMAF) || defined(__FMA__) || defined(__aarch64__)
  return std::fma(a, b, c);
#else
  return reproducible ? emulated_fma(a, b, c) : fast_math ? opaque(mul(a, b) + c) : mul(a, b) + c;
#endif
}
#endif

/// A sum that `fast_math` cannot regroup.
template <class T>
SOFIE_PORTABLE T kept_apart(T sum) {
  return fast_math ? opaque(sum) : sum;
}

/// a / b, rounded once. `fast_math` would multiply by the reciprocal of a divisor that it has seen before.
template <class T>
SOFIE_PORTABLE T quotient(T a, T b) {
  if constexpr (fast_math) {
    const volatile T divisor = b;
    return opaque(a / divisor);
  }
  return opaque(a / b);
}

struct WideScalar {
  static constexpr int lanes = 1;

  double raw;

  WideScalar() = default;
  SOFIE_PORTABLE WideScalar(double x) : raw(x) {}

  SOFIE_PORTABLE static WideScalar load(const double* p) { return *p; }
  SOFIE_PORTABLE void store(double* p) const { *p = raw; }
};

SOFIE_PORTABLE inline WideScalar operator+(WideScalar a, WideScalar b) { return kept_apart(a.raw + b.raw); }
SOFIE_PORTABLE inline WideScalar operator-(WideScalar a, WideScalar b) { return kept_apart(a.raw - b.raw); }
SOFIE_PORTABLE inline WideScalar operator*(WideScalar a, WideScalar b) { return mul(a.raw, b.raw); }
SOFIE_PORTABLE inline WideScalar operator/(WideScalar a, WideScalar b) { return quotient(a.raw, b.raw); }
SOFIE_PORTABLE inline WideScalar pinned(WideScalar a) { return opaque(a.raw); }

struct Scalar {
  static constexpr int lanes = 1, registers = 16;
  using Mask = bool;
  using Wide = WideScalar;

  float raw;

  Scalar() = default;
  SOFIE_PORTABLE Scalar(float x) : raw(x) {}

  SOFIE_PORTABLE static Scalar from_bits(std::uint32_t bits) { return bit_cast<float>(bits); }
  SOFIE_PORTABLE static Scalar load(const float* p) { return *p; }
  SOFIE_PORTABLE static Scalar load(const float* p, Index count) { return count > 0 ? *p : 0.0F; }
  SOFIE_PORTABLE static Mask first_lanes(Index count) { return count > 0; }
  SOFIE_PORTABLE static Scalar lane_numbers() { return 0.0F; }
  SOFIE_PORTABLE void store(float* p) const { *p = raw; }
  SOFIE_PORTABLE void store(float* p, Index count) const {
    if (count > 0) *p = raw;
  }
  SOFIE_PORTABLE float first() const { return raw; }
  SOFIE_PORTABLE std::uint32_t bits() const { return bit_cast<std::uint32_t>(raw); }

  template <class Kernel, class... Args>
  SOFIE_PORTABLE static void call(Args... args) {
    Kernel::template run<Scalar>(args...);
  }
};

SOFIE_PORTABLE inline Scalar operator+(Scalar a, Scalar b) { return kept_apart(a.raw + b.raw); }
SOFIE_PORTABLE inline Scalar operator-(Scalar a, Scalar b) { return kept_apart(a.raw - b.raw); }
SOFIE_PORTABLE inline Scalar operator*(Scalar a, Scalar b) { return mul(a.raw, b.raw); }
SOFIE_PORTABLE inline Scalar operator/(Scalar a, Scalar b) { return quotient(a.raw, b.raw); }
SOFIE_PORTABLE inline Scalar operator-(Scalar a) { return -a.raw; }
SOFIE_PORTABLE inline Scalar fma(Scalar a, Scalar b, Scalar c) { return multiply_add(a.raw, b.raw, c.raw); }
SOFIE_PORTABLE inline Scalar sqrt(Scalar a) {
  // `fast_math` may estimate the root of a float, but not that of a double.
  return fast_math ? static_cast<float>(std::sqrt(opaque(static_cast<double>(a.raw)))) : std::sqrt(a.raw);
}
SOFIE_PORTABLE inline Scalar pinned(Scalar a) { return opaque(a.raw); }
SOFIE_PORTABLE inline WideScalar widened(Scalar a) { return static_cast<double>(a.raw); }
SOFIE_PORTABLE inline Scalar narrowed(WideScalar a) { return static_cast<float>(a.raw); }

SOFIE_PORTABLE inline bool operator<(Scalar a, Scalar b) { return a.raw < b.raw; }
SOFIE_PORTABLE inline bool operator<=(Scalar a, Scalar b) { return a.raw <= b.raw; }
SOFIE_PORTABLE inline bool operator>(Scalar a, Scalar b) { return a.raw > b.raw; }
SOFIE_PORTABLE inline bool operator>=(Scalar a, Scalar b) { return a.raw >= b.raw; }
// clang turns `== infinity` into `>= infinity`, which raises a flag for NaN.
SOFIE_PORTABLE inline bool operator==(Scalar a, Scalar b) { return a.raw == (speculates ? opaque(b.raw) : b.raw); }
SOFIE_PORTABLE inline bool operator!=(Scalar a, Scalar b) { return !(a == b); }
SOFIE_PORTABLE inline bool both(bool a, bool b) { return a && b; }
SOFIE_PORTABLE inline bool either(bool a, bool b) { return a || b; }
SOFIE_PORTABLE inline unsigned lane_bits(bool mask) { return mask ? 1 : 0; }
SOFIE_PORTABLE inline Scalar select(bool mask, Scalar yes, Scalar no) { return mask ? yes : no; }
SOFIE_PORTABLE inline Scalar at_least(Scalar x, Scalar low) { return low.raw > x.raw ? low : x; }
SOFIE_PORTABLE inline Scalar at_most(Scalar x, Scalar high) { return high.raw < x.raw ? high : x; }

#if SOFIE_GEN_CUDA
SOFIE_PORTABLE inline Scalar quietly_at_least(Scalar x, Scalar low) { return at_least(x, low); }
SOFIE_PORTABLE inline Scalar quietly_at_most(Scalar x, Scalar high) { return at_most(x, high); }
#else
inline Scalar quietly_at_least(Scalar x, Scalar low) { return std::isnan(x.raw) ? x : at_least(pinned(x), low); }
inline Scalar quietly_at_most(Scalar x, Scalar high) { return std::isnan(x.raw) ? x : at_most(pinned(x), high); }
#endif

SOFIE_PORTABLE inline int store_chosen(Scalar x, unsigned bits, float* p) {
  *p = x.raw;
  return static_cast<int>(bits);
}

SOFIE_PORTABLE inline Scalar bits_and(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() & b.bits()); }
SOFIE_PORTABLE inline Scalar bits_or(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() | b.bits()); }
SOFIE_PORTABLE inline Scalar bits_xor(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() ^ b.bits()); }
SOFIE_PORTABLE inline Scalar bits_add(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() + b.bits()); }
SOFIE_PORTABLE inline Scalar bits_sub(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() - b.bits()); }
SOFIE_PORTABLE inline Scalar bits_shift_left(Scalar a, int n) { return Scalar::from_bits(a.bits() << n); }
SOFIE_PORTABLE inline Scalar bits_shift_right(Scalar a, int n) {
  return bit_cast<float>(bit_cast<std::int32_t>(a.raw) >> n);
}
SOFIE_PORTABLE inline bool bits_less(Scalar a, Scalar b) {
  return bit_cast<std::int32_t>(a.raw) < bit_cast<std::int32_t>(b.raw);
}
SOFIE_PORTABLE inline Scalar bits_lesser(Scalar a, Scalar b) { return pinned(bits_less(a, b) ? a : b); }
SOFIE_PORTABLE inline Scalar bits_counted(Scalar count, bool mask) {
  return Scalar::from_bits(count.bits() + (mask ? 1 : 0));
}
SOFIE_PORTABLE inline Scalar bits_to_number(Scalar a) { return static_cast<float>(bit_cast<std::int32_t>(a.raw)); }

}  // namespace sofie_runtime
