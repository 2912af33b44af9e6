// What reproducible results need besides a fixed order of arithmetic.
#pragma once

#include <type_traits>

#include "runtime_templates/core/half.hpp"

#if SOFIE_GEN_REPRODUCIBLE
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "This header was generated with --reproducible, which cannot be kept under -ffast-math or its parts."
#endif
#endif

namespace sofie_runtime {

/// Throws unless this thread rounds to nearest and keeps subnormal numbers.
inline void check_float_mode() {
  if constexpr (reproducible) {
    // Doubles, since converting them to a subnormal float takes no slow path.
    const volatile double tiny = 0x1p-140, above_tie = 1 + 0x1.8p-24, below_tie = 1 + 0x0.8p-24;
    const volatile auto subnormal = static_cast<float>(tiny);
    const bool keeps_subnormals = static_cast<double>(subnormal) == 0x1p-140;
    if (keeps_subnormals && static_cast<float>(above_tie) > 1 && static_cast<float>(below_tie) == 1) return;
    fail(
        "reproducible results need the default floating-point mode, but this thread has another rounding mode or "
        "flushes subnormal numbers to zero; loading a library built with -ffast-math can cause that");
  }
}

/// Processors differ in the sign and payload of the NaNs that they make.
template <class T>
struct NanBits {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>>;
  static constexpr int mantissa = sizeof(T) == 8 ? 52 : sizeof(T) == 4 ? 23 : std::is_same_v<T, Float16> ? 10 : 7;
  static constexpr Bits magnitude = static_cast<Bits>(~Bits{0}) >> 1, infinity = magnitude >> mantissa << mantissa;

  SOFIE_INLINE static bool is_nan(const T& x) { return (bit_cast<Bits>(x) & magnitude) > infinity; }
  SOFIE_INLINE static T standard() { return bit_cast<T>(static_cast<Bits>(infinity | Bits{1} << (mantissa - 1))); }
};

template <class T>
void unify_nans(T* data, Index count) {
  const auto is_nan = [&](Index i) { return NanBits<T>::is_nan(data[i]); };
  // Compilers vectorise a search of fixed length.
  constexpr Index chunk = 32;
  for (Index first = 0; first < count; first += chunk) {
    int found = first + chunk > count ? 1 : 0;
    if (found == 0)
      for (Index i = 0; i < chunk; ++i) found |= is_nan(first + i) ? 1 : 0;
    if (found == 0) continue;
    for (Index i = first; i < lesser(first + chunk, count); ++i)
      if (is_nan(i)) data[i] = NanBits<T>::standard();
  }
}

}  // namespace sofie_runtime
