// The powers of attention's scores, for the CPU and CUDA alike.
//
// Those of floats take a step less than `exp_of_nonpositive`, and are within 3 + 1.5 |x| ulp. Rounding x does about as
// much.
#pragma once

#include "runtime_templates/math/exp.hpp"

namespace sofie_runtime {

/// e^x = 2 scale 2^fraction, in two halves, since a processor overlaps short chains of steps better.
template <class V, bool = has_doubles<V>>
struct Power {
  /// The power of anything lower is 0, with room for rounding.
  static constexpr float least = -90;

  V scale, fraction;

  /// For x <= 0, or NaN. The power is 0 for x <= -87.3.
  SOFIE_INLINE static Power of(const V& x) {
    const V rounder = 0x1.8p23F + 126, log2_e = 1.442695F, clamped = at_least_or_nan(x, V(-87.3F));
    const V exponent = pinned(fma(clamped, log2_e, rounder));
    return {math_detail::power_of_two(exponent), fma(clamped, log2_e, pinned(rounder - exponent))};
  }

  /// The polynomial is that of `exp_of_nonpositive`, stretched by ln 2.
  SOFIE_INLINE V value() const {
    return scale *
           math_detail::polynomial(fraction, 2.0F, 1.3862939F, 0.4804448F, 0.11101476F, 0.019343318F, 0.0026527567F);
  }
};

/// The first half does it all.
template <class V>
struct Power<V, true> {
  static constexpr double least = -712;

  V scale, fraction;

  SOFIE_INLINE static Power of(const V& x) { return {exp_of_nonpositive(x), x}; }
  SOFIE_INLINE V value() const { return scale; }
};

}  // namespace sofie_runtime
