// The floating-point mode that the kernels need, whatever the program has set.
#pragma once

#include <cfenv>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

#if SOFIE_GEN_REPRODUCIBLE
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "This header was generated with --reproducible, which cannot be kept under -ffast-math or its parts."
#endif
#endif

/// While it lives, this thread rounds to nearest. With --reproducible, any mode but the default is an error instead.
class FloatMode {
 public:
  FloatMode() : is_changed_(!rounds_to_nearest()) {
    if (reproducible && (is_changed_ || !keeps_subnormals()))
      fail(
          "reproducible results need the default floating-point mode, but this thread has another rounding mode or "
          "flushes subnormal numbers to zero; loading a library built with -ffast-math can cause that");
    if (is_changed_) change();
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() {
    if (is_changed_) restore();
  }

 private:
  /// Trying is quicker than asking, and on x86 fegetround misses a mode that was set for SSE alone.
  static std::uint32_t bits_as_float(const volatile double& x) {
    return bit_cast<std::uint32_t>(static_cast<float>(x));
  }

  static bool rounds_to_nearest() {
    static const volatile double above_tie = 1 + 0x1.8p-24, below_tie = 1 + 0x0.8p-24;
    return bits_as_float(above_tie) != bits_as_float(below_tie);
  }

  static bool keeps_subnormals() {
    // Doubles, since converting them to a subnormal float takes no slow path.
    const volatile double tiny = 0x1p-140;
    const volatile auto subnormal = static_cast<float>(tiny);
    return static_cast<double>(subnormal) == 0x1p-140;
  }

  SOFIE_NOINLINE void change() {
    std::fegetenv(&callers_);
    std::fesetround(FE_TONEAREST);
    if (!rounds_to_nearest()) fail("the kernels need rounding to nearest, which this thread cannot be set to");
  }

  /// The flags that the model has raised stay.
  SOFIE_NOINLINE void restore() const {
    std::fexcept_t flags;
    std::fegetexceptflag(&flags, FE_ALL_EXCEPT);
    std::fesetenv(&callers_);
    std::fesetexceptflag(&flags, FE_ALL_EXCEPT);
  }

  bool is_changed_;
  std::fenv_t callers_;  // Only if it is changed.
};

}  // namespace sofie_runtime
