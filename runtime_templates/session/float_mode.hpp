// The floating-point flags and modes that reproducible results need.
#pragma once

#include "runtime_templates/core/error.hpp"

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

}  // namespace sofie_runtime
