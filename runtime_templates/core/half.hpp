// The two 16-bit float formats. They only store numbers: arithmetic on them is done in float.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

namespace half_detail {

/// The nearest value, ties to even, in a 16-bit format with this many mantissa bits.
SOFIE_PORTABLE inline std::uint16_t narrow(double value, int mantissa_bits) {
  const auto bits = bit_cast<std::uint64_t>(value);
  const auto sign = static_cast<std::uint16_t>((bits >> 48) & 0x8000U);
  const std::uint64_t infinity = std::uint64_t{0x7fff} >> mantissa_bits << mantissa_bits;
  const std::uint64_t fraction = bits & ((std::uint64_t{1} << 52) - 1);
  const int wide_exponent = static_cast<int>((bits >> 52) & 0x7ff);
  if (wide_exponent == 0x7ff && fraction != 0) return static_cast<std::uint16_t>(sign | 0x7fff);

  const int exponent = wide_exponent - 1023 + ((1 << (14 - mantissa_bits)) - 1);
  const int dropped = 52 - mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) return sign;
  const std::uint64_t significand = fraction | (std::uint64_t{1} << 52);
  const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
  // The significand's leading one, and any carry out of the rounding, add to the exponent field.
  std::uint64_t result = (significand + half - 1 + ((significand >> dropped) & 1)) >> dropped;
  if (exponent > 1) result += static_cast<std::uint64_t>(exponent - 1) << mantissa_bits;
  return static_cast<std::uint16_t>(sign | (result < infinity ? result : infinity));
}

}  // namespace half_detail

/// IEEE 754 binary16.
struct Float16 {
  std::uint16_t bits;

  SOFIE_PORTABLE static Float16 nearest(double value) { return {half_detail::narrow(value, 10)}; }

  SOFIE_PORTABLE explicit operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16, magnitude = bits & 0x7fffU;
    if (magnitude >= 0x7c00) return bit_cast<float>(sign | 0x7f800000U | magnitude << 13);
    if (magnitude >= 0x0400) return bit_cast<float>(sign | ((magnitude << 13) + (112U << 23)));
    return bit_cast<float>(sign | bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }
};

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  SOFIE_PORTABLE static BFloat16 nearest(double value) { return {half_detail::narrow(value, 7)}; }

  SOFIE_PORTABLE explicit operator float() const { return bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace sofie_runtime
