// Moves 8-bit integers into and out of the 32-bit lanes of a vector, one to a lane.
//
// `widen_bytes` and `store_low_bytes` see the lanes' bit patterns as integers. With a count, 0 < count <= lanes, they
// touch only that many bytes, and the other lanes are zero. `truncated_to_bits` makes such integers of floats within
// the range of int32; of a NaN, it makes one whose low byte is 0.
#pragma once

#include "runtime_templates/simd/dispatch.hpp"

namespace sofie_runtime {

template <class T>
SOFIE_INLINE void widen_bytes(Scalar& to, const T* p) {
  to = Scalar::from_bits(static_cast<std::uint32_t>(std::int32_t{*p}));
}
template <class T>
SOFIE_INLINE void store_low_bytes(T* p, const Scalar& x) {
  *p = static_cast<T>(x.bits());
}
SOFIE_INLINE Scalar truncated_to_bits(const Scalar& x) {
  return Scalar::from_bits(x == x ? static_cast<std::uint32_t>(static_cast<std::int32_t>(x.raw))
                                  : 0);  // NOLINT(misc-redundant-expression)
}

template <class V, class T>
SOFIE_INLINE void widen_bytes(V& to, const T* p, Index count) {
  if (count == V::lanes) return widen_bytes(to, p);
  T staged[V::lanes] = {};
  for (Index i = 0; i < lesser(count, V::lanes); ++i) staged[i] = p[i];
  widen_bytes(to, &staged[0]);
}
template <class V, class T>
SOFIE_INLINE void store_low_bytes(T* p, const V& x, Index count) {
  if (count == V::lanes) return store_low_bytes(p, x);
  T staged[V::lanes];
  store_low_bytes(&staged[0], x);
  for (Index i = 0; i < lesser(count, V::lanes); ++i) p[i] = staged[i];
}

/// The bytes, as floats.
template <class V, class T, class... Count>
SOFIE_INLINE V numbers_of_bytes(const T* p, Count... count) {
  V whole;
  widen_bytes(whole, p, count...);
  return bits_to_number(whole);
}

#if defined(SOFIE_GNU_VECTORS)
using EightBytes = char __attribute__((vector_size(8), may_alias, aligned(1)));
using SixteenBytes = char __attribute__((vector_size(16), may_alias, aligned(1)));
#endif

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
namespace sse2 {

template <class T>
inline void widen_bytes(Vec& to, const T* p) {
  Bits x{};
  std::uint32_t four = 0;
  __builtin_memcpy(&four, p, sizeof four);
  x[0] = four;
  __asm__("punpcklbw %0, %0\n\tpunpcklwd %0, %0" : "+x"(x));
  to = with_bits(std::is_signed_v<T> ? reinterpret_cast<Bits>(reinterpret_cast<Signed>(x) >> 24) : x >> 24);
}
inline void store_low_bytes(void* p, const Vec& from) {
  Bits x = from.bits() & 0xff;
  __asm__("packuswb %0, %0\n\tpackuswb %0, %0" : "+x"(x));
  const std::uint32_t four = x[0];
  __builtin_memcpy(p, &four, sizeof four);
}
inline Vec truncated_to_bits(const Vec& x) {
  Raw whole;
  __asm__("cvttps2dq {%1, %0|%0, %1}" : "=x"(whole) : "x"(x.raw));
  return Vec(whole);
}

}  // namespace sse2

namespace avx2 {
#define SOFIE_TARGET SOFIE_AVX2

template <class T>
SOFIE_TARGET inline void widen_bytes(Vec& to, const T* p) {
  const auto* const bytes = reinterpret_cast<const EightBytes*>(p);
  Raw whole;
  if constexpr (std::is_signed_v<T>) {
    __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=x"(whole) : "m"(*bytes));
  } else {
    __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=x"(whole) : "m"(*bytes));
  }
  to.raw = whole;
}
SOFIE_TARGET inline void store_low_bytes(void* p, const Vec& x) {
  Bits gathered;
  __asm__("vpshufb {%2, %1, %0|%0, %1, %2}" : "=x"(gathered) : "x"(x.raw), "x"(Bits{} + 0x0c080400U));
  const std::uint32_t low = gathered[0], high = gathered[4];
  __builtin_memcpy(p, &low, sizeof low);
  __builtin_memcpy(static_cast<char*>(p) + sizeof low, &high, sizeof high);
}
/// Four vectors at once need one permutation between them.
SOFIE_TARGET inline void store_low_bytes(void* p, const Vec (&x)[4]) {
  Bits a = x[0].bits() & 0xff, c = x[2].bits() & 0xff;
  __asm__("vpackssdw {%2, %0, %0|%0, %0, %2}\n\tvpackssdw {%3, %1, %1|%1, %1, %3}\n\tvpackuswb {%1, %0, %0|%0, %0, %1}"
          : "+&x"(a), "+x"(c)
          : "x"(x[1].bits() & 0xff), "x"(x[3].bits() & 0xff));
  const Raw bytes = __builtin_ia32_permvarsf256(reinterpret_cast<Raw>(a), Signed{0, 4, 1, 5, 2, 6, 3, 7});
  __builtin_memcpy(p, &bytes, sizeof bytes);
}
SOFIE_TARGET inline Vec truncated_to_bits(const Vec& x) {
  Raw whole;
  __asm__("vcvttps2dq {%1, %0|%0, %1}" : "=x"(whole) : "x"(x.raw));
  return Vec(whole);
}

#undef SOFIE_TARGET
}  // namespace avx2

namespace avx512 {
#define SOFIE_TARGET SOFIE_AVX512

template <class T>
SOFIE_TARGET inline void widen_bytes(Vec& to, const T* p) {
  const auto* const bytes = reinterpret_cast<const SixteenBytes*>(p);
  Raw whole;
  if constexpr (std::is_signed_v<T>) {
    __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=v"(whole) : "m"(*bytes));
  } else {
    __asm__("vpmovzxbd {%1, %0|%0, %1}" : "=v"(whole) : "m"(*bytes));
  }
  to.raw = whole;
}
template <class T>
SOFIE_TARGET inline void widen_bytes(Vec& to, const T* p, Index count) {
  const auto* const bytes = reinterpret_cast<const SixteenBytes*>(p);
  const std::uint16_t mask = low_bits(static_cast<int>(count));
  Raw whole;
  if constexpr (std::is_signed_v<T>) {
    __asm__("vpmovsxbd {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(whole) : "m"(*bytes), "Yk"(mask));
  } else {
    __asm__("vpmovzxbd {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(whole) : "m"(*bytes), "Yk"(mask));
  }
  to.raw = whole;
}
SOFIE_TARGET inline void store_low_bytes(void* p, const Vec& x) {
  __asm__("vpmovdb {%1, %0|%0, %1}" : "=m"(*static_cast<SixteenBytes*>(p)) : "v"(x.raw));
}
template <class T>
SOFIE_TARGET inline void store_low_bytes(T* p, const Vec& x, Index count) {
  __asm__("vpmovdb {%1, %0%{%2%}|%0%{%2%}, %1}"
          : "+m"(*reinterpret_cast<SixteenBytes*>(p))
          : "v"(x.raw), "Yk"(low_bits(static_cast<int>(count))));
}
SOFIE_TARGET inline Vec truncated_to_bits(const Vec& x) {
  Raw whole;
  __asm__("vcvttps2dq {%1, %0|%0, %1}" : "=v"(whole) : "v"(x.raw));
  return Vec(whole);
}

#undef SOFIE_TARGET
}  // namespace avx512
#endif

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)
namespace neon {

template <class T>
inline void widen_bytes(Vec& to, const T* p) {
  float four = 0;
  __builtin_memcpy(&four, p, sizeof four);
  if constexpr (std::is_signed_v<T>) {
    __asm__("sxtl %0.8h, %1.8b\n\tsxtl %0.4s, %0.4h" : "=w"(to.raw) : "w"(four));
  } else {
    __asm__("uxtl %0.8h, %1.8b\n\tuxtl %0.4s, %0.4h" : "=w"(to.raw) : "w"(four));
  }
}
inline void store_low_bytes(void* p, const Vec& x) {
  Bits gathered;
  __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(gathered) : "w"(x.raw), "w"(Bits{} + 0x0c080400U));
  const std::uint32_t four = gathered[0];
  __builtin_memcpy(p, &four, sizeof four);
}
inline Vec truncated_to_bits(const Vec& x) {
  Raw whole;
  __asm__("fcvtzs %0.4s, %1.4s" : "=w"(whole) : "w"(x.raw));
  return Vec(whole);
}

}  // namespace neon
#endif

}  // namespace sofie_runtime
