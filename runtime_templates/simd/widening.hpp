// Loads that widen one vector's worth of narrow codes. Those of x86 are single instructions, which gcc would not find.
#pragma once

#include "runtime_templates/core/half.hpp"
#include "runtime_templates/simd/dispatch.hpp"
#include "runtime_templates/simd/halves.hpp"

namespace sofie_runtime {

/// Codes are read as bytes, which may alias the floats that their memory was taken as.
using Byte = unsigned char;

/// Puts unsigned integers of type T into the low bits of the lanes.
template <class T>
void load_codes(Scalar& to, const Byte* p, T code) {
  std::memcpy(&code, p, sizeof code);
  to = Scalar::from_bits(code);
}

inline void load_float16(Scalar& to, const Byte* p) {
  Float16 half{};
  std::memcpy(&half, p, sizeof half);
  to = static_cast<float>(half);
}

#if defined(SOFIE_GNU_VECTORS)
/// For SSE2 and NEON.
template <class V, class T>
SOFIE_INLINE std::enable_if_t<V::lanes == 4> load_codes(V& to, const Byte* p, T /*type*/) {
  typedef T Narrow __attribute__((vector_size(4 * sizeof(T))));  // NOLINT(modernize-use-using): gcc needs typedef
  using Shorts = std::uint16_t __attribute__((vector_size(8)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  Narrow codes;
  __builtin_memcpy(&codes, p, sizeof codes);
  const Words words = __builtin_convertvector(__builtin_convertvector(codes, Shorts), Words);
  __builtin_memcpy(&to.raw, &words, sizeof words);
}

#if defined(__aarch64__)
namespace neon {
inline void load_float16(Vec& to, const Byte* p) {
  double halves = 0;
  __builtin_memcpy(&halves, p, sizeof halves);
  __asm__("fcvtl %0.4s, %1.4h" : "=w"(to.raw) : "w"(halves));
}
}  // namespace neon
#else
/// Operands in memory. Intel's syntax spells their sizes, which it knows only of vectors.
using Bytes8 = Byte __attribute__((vector_size(8), aligned(1), may_alias));
using Bytes16 = Byte __attribute__((vector_size(16), aligned(1), may_alias));
using Bytes32 = Byte __attribute__((vector_size(32), aligned(1), may_alias));

namespace sse2 {
inline void load_float16(Vec& to, const Byte* p) {
  load_codes(to, p, std::uint16_t{});
  to = half_detail::value_of<Float16>(to);
}
}  // namespace sse2

namespace avx2 {
template <class T>
SOFIE_AVX2 inline void load_codes(Vec& to, const Byte* p, T /*type*/) {
  if constexpr (sizeof(T) == 1)
    __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=x"(to.raw) : "m"(*reinterpret_cast<const Bytes8*>(p)));
  if constexpr (sizeof(T) == 2)
    __asm__("vpmovzxwd {%1, %0|%0, %1}" : "=x"(to.raw) : "m"(*reinterpret_cast<const Bytes16*>(p)));
}
SOFIE_AVX2 inline void load_float16(Vec& to, const Byte* p) {
  __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=x"(to.raw) : "m"(*reinterpret_cast<const Bytes16*>(p)));
}
}  // namespace avx2

namespace avx512 {
template <class T>
SOFIE_AVX512 inline void load_codes(Vec& to, const Byte* p, T /*type*/) {
  if constexpr (sizeof(T) == 1)
    __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=v"(to.raw) : "m"(*reinterpret_cast<const Bytes16*>(p)));
  if constexpr (sizeof(T) == 2)
    __asm__("vpmovzxwd {%1, %0|%0, %1}" : "=v"(to.raw) : "m"(*reinterpret_cast<const Bytes32*>(p)));
}
SOFIE_AVX512 inline void load_float16(Vec& to, const Byte* p) {
  __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=v"(to.raw) : "m"(*reinterpret_cast<const Bytes32*>(p)));
}
}  // namespace avx512
#endif
#endif

}  // namespace sofie_runtime
