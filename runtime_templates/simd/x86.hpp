// The vector types of x86-64: SSE2, AVX2 with FMA, and AVX-512. Builtins stand in for <immintrin.h>, which is slow
// to compile.
#pragma once

#include <utility>

#include "runtime_templates/simd/lanewise.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)

namespace sofie_runtime::sse2 {
#define SOFIE_TARGET
#define SOFIE_VECTOR_NAMESPACE sse2

inline constexpr int width = 4, register_count = 16;
using Number = float;
using Raw = float __attribute__((vector_size(16)));
using Bits = std::uint32_t __attribute__((vector_size(16)));
using Signed = std::int32_t __attribute__((vector_size(16)));

inline Raw raw_opaque(Raw x) {
  __asm__("" : "+x"(x));
  return x;
}
inline Raw raw_fma(Raw a, Raw b, Raw c) {
  if constexpr (reproducible) return lanewise_fma(a, b, c);
  const Raw sum = raw_opaque(a * b) + c;
  return fast_math ? raw_opaque(sum) : sum;
}
inline Raw raw_quotient(Raw a, Raw b) {
  __asm__("divps {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  return a;
}
inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("sqrtps {%1, %0|%0, %1}" : "=x"(root) : "x"(x));
  return root;
}
inline Raw raw_larger(Raw a, Raw b) { return __builtin_ia32_maxps(a, b); }
inline Raw raw_smaller(Raw a, Raw b) { return __builtin_ia32_minps(a, b); }
/// SSE2 has no quiet way to order, so a NaN in x is taken out first and put back afterwards.
template <Raw (*choose)(Raw, Raw)>
Raw raw_quietly(Raw limit, Raw x) {
  const Signed is_nan = x != x;  // NOLINT(misc-redundant-expression)
  const Raw chosen = choose(limit, raw_opaque(reinterpret_cast<Raw>(reinterpret_cast<Signed>(x) & ~is_nan)));
  return reinterpret_cast<Raw>(reinterpret_cast<Signed>(chosen) | is_nan);
}
inline Raw raw_quietly_larger(Raw a, Raw b) { return raw_quietly<raw_larger>(a, b); }
inline Raw raw_quietly_smaller(Raw a, Raw b) { return raw_quietly<raw_smaller>(a, b); }
inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3}; }
inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<unsigned>(__builtin_ia32_movmskps(reinterpret_cast<Raw>(mask)));
}
inline Raw raw_load(const float* p, int count) { return lanewise_load<Raw>(p, count); }
inline void raw_store(float* p, Raw x, int count) { lanewise_store(p, x, count); }
inline int raw_store_chosen(Raw x, unsigned bits, float* p) { return lanewise_store_chosen(x, bits, p); }

#include "runtime_templates/simd/vector_body.inc"
#include "runtime_templates/simd/wide_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::sse2

namespace sofie_runtime::avx2 {
#define SOFIE_TARGET SOFIE_AVX2
#define SOFIE_VECTOR_NAMESPACE avx2

inline constexpr int width = 8, register_count = 16;
using Number = float;
using Raw = float __attribute__((vector_size(32)));
using Bits = std::uint32_t __attribute__((vector_size(32)));
using Signed = std::int32_t __attribute__((vector_size(32)));

SOFIE_TARGET inline Raw raw_opaque(Raw x) {
  __asm__("" : "+x"(x));
  return x;
}
SOFIE_TARGET inline Raw raw_fma(Raw a, Raw b, Raw c) {
#if defined(__clang__) && __clang_major__ >= 18
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}
SOFIE_TARGET inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=x"(result) : "x"(a), "x"(b));
  return result;
}
SOFIE_TARGET inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("vsqrtps {%1, %0|%0, %1}" : "=x"(root) : "x"(x));
  return root;
}
SOFIE_TARGET inline Raw raw_larger(Raw a, Raw b) { return __builtin_ia32_maxps256(a, b); }
SOFIE_TARGET inline Raw raw_smaller(Raw a, Raw b) { return __builtin_ia32_minps256(a, b); }
/// Given a builtin, clang would pick the comparison that signals.
SOFIE_TARGET inline Raw raw_quietly_less(Raw a, Raw b) {
  Raw mask;
  __asm__("vcmplt_oqps {%2, %1, %0|%0, %1, %2}" : "=x"(mask) : "x"(a), "x"(b));
  return mask;
}
/// Given a builtin, gcc would compare the mask with zero first.
SOFIE_TARGET inline Raw raw_blend(Raw mask, Raw yes, Raw no) {
  Raw chosen;
  __asm__("vblendvps {%1, %2, %3, %0|%0, %3, %2, %1}" : "=x"(chosen) : "x"(mask), "x"(yes), "x"(no));
  return chosen;
}
SOFIE_TARGET inline Raw raw_quietly_larger(Raw a, Raw b) { return raw_blend(raw_quietly_less(b, a), a, b); }
SOFIE_TARGET inline Raw raw_quietly_smaller(Raw a, Raw b) { return raw_blend(raw_quietly_less(a, b), a, b); }
SOFIE_TARGET inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3, 4, 5, 6, 7}; }
SOFIE_TARGET inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<unsigned>(__builtin_ia32_movmskps256(reinterpret_cast<Raw>(mask)));
}
SOFIE_TARGET inline Raw raw_load(const float* p, int count) {
  return __builtin_ia32_maskloadps256(reinterpret_cast<const Raw*>(p), raw_lane_numbers() < count);
}
// The masked store takes some 20 cycles on AMD before Zen 4.
SOFIE_TARGET inline void raw_store(float* p, Raw x, int count) {
  sse2::Raw half{x[0], x[1], x[2], x[3]};
  if (count >= 4) {
    __builtin_memcpy(p, &half, sizeof half);
    half = sse2::Raw{x[4], x[5], x[6], x[7]};
    p += 4;
    count -= 4;
  }
  lanewise_store(p, half, count);
}

/// For each set of lanes, their numbers, four bits apiece.
struct ChosenLanes {
  std::uint32_t numbers[256]{};

  constexpr ChosenLanes() {
    for (unsigned bits = 0; bits < 256; ++bits)
      for (unsigned lane = 8; lane-- > 0;)
        if ((bits >> lane & 1) != 0) numbers[bits] = numbers[bits] << 4 | lane;
  }
};
SOFIE_TARGET inline int raw_store_chosen(Raw x, unsigned bits, float* p) {
  static constexpr ChosenLanes table;
  const Bits sources = (table.numbers[bits] + Bits{}) >> Bits{0, 4, 8, 12, 16, 20, 24, 28};
  const Raw chosen = __builtin_ia32_permvarsf256(x, reinterpret_cast<Signed>(sources));
  __builtin_memcpy(p, &chosen, sizeof chosen);
  return __builtin_popcount(bits);
}

#include "runtime_templates/simd/vector_body.inc"
#include "runtime_templates/simd/wide_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::avx2

namespace sofie_runtime::avx512 {
#define SOFIE_TARGET SOFIE_AVX512
#define SOFIE_VECTOR_NAMESPACE avx512

inline constexpr int width = 16, register_count = 32;
using Number = float;
using Raw = float __attribute__((vector_size(64)));
using Bits = std::uint32_t __attribute__((vector_size(64)));
using Signed = std::int32_t __attribute__((vector_size(64)));

inline constexpr int current_rounding = 4;
constexpr std::uint16_t low_bits(int count) { return static_cast<std::uint16_t>((1U << count) - 1); }

SOFIE_TARGET inline Raw raw_opaque(Raw x) {
  __asm__("" : "+v"(x));
  return x;
}
SOFIE_TARGET inline Raw raw_fma(Raw a, Raw b, Raw c) {
#if defined(__clang__)
  return __builtin_ia32_vfmaddps512_mask(a, b, c, 0xffff, current_rounding);
#else
  return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, current_rounding);
#endif
}
SOFIE_TARGET inline Raw raw_quotient(Raw a, Raw b) {
  Raw result;
  __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "v"(b));
  return result;
}
SOFIE_TARGET inline Raw raw_sqrt(Raw x) {
  Raw root;
  __asm__("vsqrtps {%1, %0|%0, %1}" : "=v"(root) : "v"(x));
  return root;
}
SOFIE_TARGET inline Raw raw_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("vmaxps {%2, %1, %0|%0, %1, %2}" : "=v"(larger) : "v"(a), "v"(b));
  return larger;
}
SOFIE_TARGET inline Raw raw_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("vminps {%2, %1, %0|%0, %1, %2}" : "=v"(smaller) : "v"(a), "v"(b));
  return smaller;
}
// {sae} suppresses all exceptions.
SOFIE_TARGET inline Raw raw_quietly_larger(Raw a, Raw b) {
  Raw larger;
  __asm__("vmaxps {%{sae%}, %2, %1, %0|%0, %1, %2, %{sae%}}" : "=v"(larger) : "v"(a), "v"(b));
  return larger;
}
SOFIE_TARGET inline Raw raw_quietly_smaller(Raw a, Raw b) {
  Raw smaller;
  __asm__("vminps {%{sae%}, %2, %1, %0|%0, %1, %2, %{sae%}}" : "=v"(smaller) : "v"(a), "v"(b));
  return smaller;
}
SOFIE_TARGET inline Signed raw_lane_numbers() { return Signed{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }
SOFIE_TARGET inline unsigned raw_lane_bits(Signed mask) {
  return static_cast<std::uint16_t>(__builtin_ia32_cvtd2mask512(mask));
}
SOFIE_TARGET inline Raw raw_load(const float* p, int count) {
  return __builtin_ia32_loadups512_mask(p, Raw{}, low_bits(count));
}
SOFIE_TARGET inline void raw_store(float* p, Raw x, int count) {
  __builtin_ia32_storeups512_mask(p, x, low_bits(count));
}

// Compressing straight into memory is very slow on Zen 4.
SOFIE_TARGET inline int raw_store_chosen(Raw x, unsigned bits, float* p) {
  const Raw chosen = __builtin_ia32_compresssf512_mask(x, x, static_cast<std::uint16_t>(bits));
  __builtin_memcpy(p, &chosen, sizeof chosen);
  return __builtin_popcount(bits);
}

#include "runtime_templates/simd/vector_body.inc"
#include "runtime_templates/simd/wide_body.inc"
#undef SOFIE_TARGET
#undef SOFIE_VECTOR_NAMESPACE
}  // namespace sofie_runtime::avx512

#endif
