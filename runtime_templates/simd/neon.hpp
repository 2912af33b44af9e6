// The vector type of AArch64. Inline assembly stands in for <arm_neon.h>, which is slow to compile.
#pragma once

#include <utility>

#include "runtime_templates/simd/lanewise.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)

namespace sofie_runtime::neon {
#define SOFIE_TARGET
#define SOFIE_VECTOR_NAMESPACE neon

inline constexpr int width = 4, register_count = 32;
using Number = float;
using Raw = float __attribute__((vector_size(16)));
using Bits = std::uint32_t __attribute__((vector_size(16)));
using Signed = std::int32_t __attribute__((vector_size(16)));

inline Raw raw_opaque(Raw x) {
  __asm__("" : "+w"(x));
  return x;
}
inline Raw raw_fma(Raw a, Raw b, Raw c) {
  __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
  return c;
}
inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("fdiv %0.4s, %1.4s, %2.4s" : "=w"(result) : "w"(a), "w"(b));
  return result;
}
inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("fsqrt %0.4s, %1.4s" : "=w"(root) : "w"(x));
  return root;
}
// Not fmax and fmin, which treat NaN and signed zeros unlike x86.
inline Raw raw_larger(Raw a, Raw b) { return a > b ? a : b; }
inline Raw raw_smaller(Raw a, Raw b) { return a < b ? a : b; }
// fmax and fmin pass NaN on without a flag. Of two zeros, x86 gives b.
inline Raw raw_quietly_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("fmax %0.4s, %1.4s, %2.4s" : "=w"(larger) : "w"(a), "w"(b));
  return larger == b ? b : larger;
}
inline Raw raw_quietly_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("fmin %0.4s, %1.4s, %2.4s" : "=w"(smaller) : "w"(a), "w"(b));
  return smaller == b ? b : smaller;
}
inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3}; }
inline unsigned raw_lane_bits(Signed mask) {
  const Signed bits = mask & Signed{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
}
inline Raw raw_load(const float* p, int count) { return lanewise_load<Raw>(p, count); }
inline void raw_store(float* p, Raw x, int count) { lanewise_store(p, x, count); }
inline int raw_store_chosen(Raw x, unsigned bits, float* p) { return lanewise_store_chosen(x, bits, p); }

#include "runtime_templates/simd/vector_body.inc"
#include "runtime_templates/simd/wide_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::neon

#endif
