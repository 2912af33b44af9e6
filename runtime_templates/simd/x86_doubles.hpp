// The vectors of doubles of x86-64. x86.hpp gives the reasons for each instruction.
#pragma once

#include "runtime_templates/simd/x86.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)

namespace sofie_runtime::sse2_doubles {
#define SOFIE_TARGET
#define SOFIE_VECTOR_NAMESPACE sse2_doubles

inline constexpr int width = 2, register_count = 16;
using Number = double;
using Raw = double __attribute__((vector_size(16)));
using Bits = std::uint64_t __attribute__((vector_size(16)));
using Signed = std::int64_t __attribute__((vector_size(16)));

inline Raw raw_opaque(Raw x) {
  __asm__("" : "+x"(x));
  return x;
}
inline Raw raw_fma(Raw a, Raw b, Raw c) {
  if constexpr (reproducible) return Raw{emulated_fma(a[0], b[0], c[0]), emulated_fma(a[1], b[1], c[1])};
  const Raw sum = raw_opaque(a * b) + c;
  return fast_math ? raw_opaque(sum) : sum;
}
inline Raw raw_quotient(Raw a, Raw b) {
  __asm__("divpd {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  return a;
}
inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("sqrtpd {%1, %0|%0, %1}" : "=x"(root) : "x"(x));
  return root;
}
inline Raw raw_larger(Raw a, Raw b) { return __builtin_ia32_maxpd(a, b); }
inline Raw raw_smaller(Raw a, Raw b) { return __builtin_ia32_minpd(a, b); }
template <Raw (*choose)(Raw, Raw)>
Raw raw_quietly(Raw limit, Raw x) {
  const Signed is_nan = x != x;  // NOLINT(misc-redundant-expression)
  const Raw chosen = choose(limit, raw_opaque(reinterpret_cast<Raw>(reinterpret_cast<Signed>(x) & ~is_nan)));
  return reinterpret_cast<Raw>(reinterpret_cast<Signed>(chosen) | is_nan);
}
inline Raw raw_quietly_larger(Raw a, Raw b) { return raw_quietly<raw_larger>(a, b); }
inline Raw raw_quietly_smaller(Raw a, Raw b) { return raw_quietly<raw_smaller>(a, b); }
inline Signed raw_lane_numbers() { return Signed{0, 1}; }
inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<unsigned>(__builtin_ia32_movmskpd(reinterpret_cast<Raw>(mask)));
}
inline Raw raw_load(const double* p, int count) { return Raw{count > 0 ? p[0] : 0.0, count > 1 ? p[1] : 0.0}; }
inline void raw_store(double* p, Raw x, int count) {
  if (count > 0) p[0] = x[0];
  if (count > 1) p[1] = x[1];
}
inline int raw_store_chosen(Raw x, unsigned bits, double* p) { return lanewise_store_chosen(x, bits, p); }

#include "runtime_templates/simd/vector_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::sse2_doubles

namespace sofie_runtime::avx2_doubles {
#define SOFIE_TARGET SOFIE_AVX2
#define SOFIE_VECTOR_NAMESPACE avx2_doubles

inline constexpr int width = 4, register_count = 16;
using Number = double;
using Raw = double __attribute__((vector_size(32)));
using Bits = std::uint64_t __attribute__((vector_size(32)));
using Signed = std::int64_t __attribute__((vector_size(32)));
using Longs = long long __attribute__((vector_size(32)));  // What the builtins take.

SOFIE_TARGET inline Raw raw_opaque(Raw x) {
  __asm__("" : "+x"(x));
  return x;
}
SOFIE_TARGET inline Raw raw_fma(Raw a, Raw b, Raw c) {
#if defined(__clang__) && __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddpd256(a, b, c);
#endif
}
SOFIE_TARGET inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("vdivpd {%2, %1, %0|%0, %1, %2}" : "=x"(result) : "x"(a), "x"(b));
  return result;
}
SOFIE_TARGET inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("vsqrtpd {%1, %0|%0, %1}" : "=x"(root) : "x"(x));
  return root;
}
SOFIE_TARGET inline Raw raw_larger(Raw a, Raw b) { return __builtin_ia32_maxpd256(a, b); }
SOFIE_TARGET inline Raw raw_smaller(Raw a, Raw b) { return __builtin_ia32_minpd256(a, b); }
SOFIE_TARGET inline Raw raw_quietly_less(Raw a, Raw b) {
  Raw mask;
  __asm__("vcmplt_oqpd {%2, %1, %0|%0, %1, %2}" : "=x"(mask) : "x"(a), "x"(b));
  return mask;
}
SOFIE_TARGET inline Raw raw_blend(Raw mask, Raw yes, Raw no) {
  Raw chosen;
  __asm__("vblendvpd {%1, %2, %3, %0|%0, %3, %2, %1}" : "=x"(chosen) : "x"(mask), "x"(yes), "x"(no));
  return chosen;
}
SOFIE_TARGET inline Raw raw_quietly_larger(Raw a, Raw b) { return raw_blend(raw_quietly_less(b, a), a, b); }
SOFIE_TARGET inline Raw raw_quietly_smaller(Raw a, Raw b) { return raw_blend(raw_quietly_less(a, b), a, b); }
SOFIE_TARGET inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3}; }
SOFIE_TARGET inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<unsigned>(__builtin_ia32_movmskpd256(reinterpret_cast<Raw>(mask)));
}
SOFIE_TARGET inline Raw raw_load(const double* p, int count) {
  return __builtin_ia32_maskloadpd256(reinterpret_cast<const Raw*>(p),
                                      reinterpret_cast<Longs>(raw_lane_numbers() < count));
}
SOFIE_TARGET inline void raw_store(double* p, Raw x, int count) {
  sse2_doubles::Raw half{x[0], x[1]};
  if (count >= 2) {
    __builtin_memcpy(p, &half, sizeof half);
    half = sse2_doubles::Raw{x[2], x[3]};
    p += 2;
    count -= 2;
  }
  sse2_doubles::raw_store(p, half, count);
}
/// Each double is moved as two floats.
SOFIE_TARGET inline int raw_store_chosen(Raw x, unsigned bits, double* p) {
  const unsigned pairs = ((bits & 1) | (bits & 2) << 1 | (bits & 4) << 2 | (bits & 8) << 3) * 3;
  return avx2::raw_store_chosen(reinterpret_cast<avx2::Raw>(x), pairs, reinterpret_cast<float*>(p)) / 2;
}

#include "runtime_templates/simd/vector_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::avx2_doubles

namespace sofie_runtime::avx512_doubles {
#define SOFIE_TARGET SOFIE_AVX512
#define SOFIE_VECTOR_NAMESPACE avx512_doubles

inline constexpr int width = 8, register_count = 32;
using Number = double;
using Raw = double __attribute__((vector_size(64)));
using Bits = std::uint64_t __attribute__((vector_size(64)));
using Signed = std::int64_t __attribute__((vector_size(64)));
using Longs = long long __attribute__((vector_size(64)));  // What the builtins take.

constexpr std::uint8_t low_bits(int count) { return static_cast<std::uint8_t>((1U << count) - 1); }

SOFIE_TARGET inline Raw raw_opaque(Raw x) {
  __asm__("" : "+v"(x));
  return x;
}
SOFIE_TARGET inline Raw raw_fma(Raw a, Raw b, Raw c) {
  return __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xff, avx512::current_rounding);
}
SOFIE_TARGET inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("vdivpd {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "v"(b));
  return result;
}
SOFIE_TARGET inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("vsqrtpd {%1, %0|%0, %1}" : "=v"(root) : "v"(x));
  return root;
}
SOFIE_TARGET inline Raw raw_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("vmaxpd {%2, %1, %0|%0, %1, %2}" : "=v"(larger) : "v"(a), "v"(b));
  return larger;
}
SOFIE_TARGET inline Raw raw_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("vminpd {%2, %1, %0|%0, %1, %2}" : "=v"(smaller) : "v"(a), "v"(b));
  return smaller;
}
SOFIE_TARGET inline Raw raw_quietly_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("vmaxpd {%{sae%}, %2, %1, %0|%0, %1, %2, %{sae%}}" : "=v"(larger) : "v"(a), "v"(b));
  return larger;
}
SOFIE_TARGET inline Raw raw_quietly_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("vminpd {%{sae%}, %2, %1, %0|%0, %1, %2, %{sae%}}" : "=v"(smaller) : "v"(a), "v"(b));
  return smaller;
}
SOFIE_TARGET inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3, 4, 5, 6, 7}; }
SOFIE_TARGET inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<std::uint8_t>(__builtin_ia32_cvtq2mask512(reinterpret_cast<Longs>(mask)));
}
SOFIE_TARGET inline Raw raw_load(const double* p, int count) {
  return __builtin_ia32_loadupd512_mask(p, Raw{}, low_bits(count));
}
SOFIE_TARGET inline void raw_store(double* p, Raw x, int count) {
  __builtin_ia32_storeupd512_mask(p, x, low_bits(count));
}
SOFIE_TARGET inline int raw_store_chosen(Raw x, unsigned bits, double* p) {
  const Raw chosen = __builtin_ia32_compressdf512_mask(x, x, static_cast<std::uint8_t>(bits));
  __builtin_memcpy(p, &chosen, sizeof chosen);
  return __builtin_popcount(bits);
}

#include "runtime_templates/simd/vector_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::avx512_doubles

namespace sofie_runtime {

template <>
struct Counterpart<sse2::Vec, double> {
  using Type = sse2_doubles::Vec;
};

template <>
struct Counterpart<avx2::Vec, double> {
  using Type = avx2_doubles::Vec;
};

template <>
struct Counterpart<avx512::Vec, double> {
  using Type = avx512_doubles::Vec;
};

}  // namespace sofie_runtime

#endif
