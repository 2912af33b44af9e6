// The vector of doubles of AArch64. neon.hpp gives the reasons for each instruction.
#pragma once

#include "runtime_templates/simd/neon.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)

namespace sofie_runtime::neon_doubles {
#define SOFIE_TARGET
#define SOFIE_VECTOR_NAMESPACE neon_doubles

inline constexpr int width = 2, register_count = 32;
using Number = double;
using Raw = double __attribute__((vector_size(16)));
using Bits = std::uint64_t __attribute__((vector_size(16)));
using Signed = std::int64_t __attribute__((vector_size(16)));

inline Raw raw_opaque(Raw x) {
  __asm__("" : "+w"(x));
  return x;
}
inline Raw raw_fma(Raw a, Raw b, Raw c) {
  __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
  return c;
}
inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("fdiv %0.2d, %1.2d, %2.2d" : "=w"(result) : "w"(a), "w"(b));
  return result;
}
inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("fsqrt %0.2d, %1.2d" : "=w"(root) : "w"(x));
  return root;
}
inline Raw raw_larger(Raw a, Raw b) { return a > b ? a : b; }
inline Raw raw_smaller(Raw a, Raw b) { return a < b ? a : b; }
inline Raw raw_quietly_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("fmax %0.2d, %1.2d, %2.2d" : "=w"(larger) : "w"(a), "w"(b));
  return larger == b ? b : larger;
}
inline Raw raw_quietly_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("fmin %0.2d, %1.2d, %2.2d" : "=w"(smaller) : "w"(a), "w"(b));
  return smaller == b ? b : smaller;
}
inline Signed raw_lane_numbers() { return Signed{0, 1}; }
inline unsigned raw_lane_bits(Signed mask) { return static_cast<unsigned>((mask[0] & 1) | (mask[1] & 2)); }
inline Raw raw_load(const double* p, int count) { return Raw{count > 0 ? p[0] : 0.0, count > 1 ? p[1] : 0.0}; }
inline void raw_store(double* p, Raw x, int count) {
  if (count > 0) p[0] = x[0];
  if (count > 1) p[1] = x[1];
}
inline int raw_store_chosen(Raw x, unsigned bits, double* p) { return lanewise_store_chosen(x, bits, p); }

#include "runtime_templates/simd/vector_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::neon_doubles

namespace sofie_runtime {

template <>
struct Counterpart<neon::Vec, double> {
  using Type = neon_doubles::Vec;
};

}  // namespace sofie_runtime

#endif
