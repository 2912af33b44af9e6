// A vector as twice its lanes of 16-bit integers, whose products are summed in two vectors of 32-bit ones.
//
// Of each eight shorts, the first four have their sums in the first vector: see `PlaceOfSum`. Only AVX-512 takes a
// count of bytes that is less than all.
#pragma once

#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

/// Picks what belongs to that vector of sums from two vectors that have a word for each short.
template <int half>
struct PlaceOfSum {
  static constexpr int source(int lane) { return lane / 4 * 8 + 4 * half + lane % 4; }
};

template <class T>
void widen_to_shorts(Scalar& to, const T* p, Index /*count*/) {
  to = words_detail::of_halves(static_cast<std::uint32_t>(int{p[0]}), static_cast<std::uint32_t>(int{p[1]}));
}

/// sums += a * a_weights + b * b_weights. Without `has_b`, those weights are 0. `is_fused` needs `byte_dots`.
template <bool has_b, bool is_fused>
void add_products(Scalar (&sums)[2], Scalar a, Scalar a_weights, Scalar b, Scalar b_weights) {
  using namespace words_detail;
  sums[0] = Scalar::from_bits(sums[0].bits() + low_half(a) * low_half(a_weights) + low_half(b) * low_half(b_weights));
  sums[1] =
      Scalar::from_bits(sums[1].bits() + high_half(a) * high_half(a_weights) + high_half(b) * high_half(b_weights));
}

/// Rounds floats that are within the range of shorts, adds the shorts of `shift`, and stores the low bytes.
inline void store_rounded_bytes(void* p, const Scalar (&x)[2], Scalar shift, Index /*count*/) {
  for (int i = 0; i < 2; ++i) store_low_bytes(static_cast<std::uint8_t*>(p) + i, bits_add(x[i] + 0x1.8p23F, shift));
}

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
namespace sse2 {

template <class T>
inline void widen_to_shorts(Vec& to, const T* p, Index /*count*/) {
  const Vec signed_shorts(raw_widen_pairs(reinterpret_cast<const std::int8_t*>(p)));
  to = std::is_signed_v<T> ? signed_shorts : bits_and(signed_shorts, Vec::from_bits(0x00ff00ffU));
}
template <int half>
inline Raw zipped(Raw a, Raw b) {
  if constexpr (half == 0) __asm__("punpcklwd {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  if constexpr (half == 1) __asm__("punpckhwd {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  return a;
}
template <bool has_b, bool is_fused>
inline void add_products(Vec (&sums)[2], const Vec& a, const Vec& a_weights, const Vec& b, const Vec& b_weights) {
  sums[0] = bits_add(sums[0], Vec(raw_pair_products(zipped<0>(a.raw, b.raw), zipped<0>(a_weights.raw, b_weights.raw))));
  sums[1] = bits_add(sums[1], Vec(raw_pair_products(zipped<1>(a.raw, b.raw), zipped<1>(a_weights.raw, b_weights.raw))));
}
inline void store_rounded_bytes(void* p, const Vec (&x)[2], const Vec& shift, Index /*count*/) {
  Raw low = x[0].raw, high = x[1].raw;
  __asm__("cvtps2dq %0, %0\n\tcvtps2dq %1, %1\n\tpackssdw {%1, %0|%0, %1}" : "+x"(low), "+x"(high));
  Bits bytes = pairs_add(Vec(low), shift).bits() & 0x00ff00ffU;
  __asm__("packuswb %0, %0" : "+x"(bytes));
  __builtin_memcpy(p, &bytes, 8);
}

}  // namespace sse2

namespace avx2 {

template <class T>
SOFIE_AVX2 inline void widen_to_shorts(Vec& to, const T* p, Index /*count*/) {
  if constexpr (std::is_signed_v<T>) return widen_pairs(to, reinterpret_cast<const std::int8_t*>(p));
  Raw shorts;
  __asm__("vpmovzxbw {%1, %0|%0, %1}" : "=x"(shorts) : "m"(*reinterpret_cast<const SixteenBytes*>(p)));
  to.raw = shorts;
}
template <int half>
SOFIE_AVX2 inline Raw zipped(Raw a, Raw b) {
  Raw pairs;
  if constexpr (half == 0) __asm__("vpunpcklwd {%2, %1, %0|%0, %1, %2}" : "=x"(pairs) : "x"(a), "x"(b));
  if constexpr (half == 1) __asm__("vpunpckhwd {%2, %1, %0|%0, %1, %2}" : "=x"(pairs) : "x"(a), "x"(b));
  return pairs;
}
/// In one statement, since gcc would keep many products waiting, and copy the sums about.
SOFIE_AVX2 inline void add_pair_products(Vec& sum, Raw a, Raw b) {
  Raw products, total = sum.raw;
  __asm__("vpmaddwd {%3, %2, %1|%1, %2, %3}\n\tvpaddd {%1, %0, %0|%0, %0, %1}"
          : "+x"(total), "=&x"(products)
          : "x"(a), "x"(b));
  sum.raw = total;
}
template <bool has_b, bool is_fused>
SOFIE_AVX2 inline void add_products(Vec (&sums)[2], const Vec& a, const Vec& a_weights, const Vec& b,
                                    const Vec& b_weights) {
  add_pair_products(sums[0], zipped<0>(a.raw, b.raw), zipped<0>(a_weights.raw, b_weights.raw));
  add_pair_products(sums[1], zipped<1>(a.raw, b.raw), zipped<1>(a_weights.raw, b_weights.raw));
}
SOFIE_AVX2 inline void store_rounded_bytes(void* p, const Vec (&x)[2], const Vec& shift, Index /*count*/) {
  Raw low = x[0].raw, high = x[1].raw;
  __asm__("vcvtps2dq %0, %0\n\tvcvtps2dq %1, %1\n\tvpackssdw {%1, %0, %0|%0, %0, %1}" : "+x"(low), "+x"(high));
  Bits bytes = pairs_add(Vec(low), shift).bits() & 0x00ff00ffU;
  __asm__("vpackuswb %0, %0, %0\n\tvpermq {$8, %0, %0|%0, %0, 8}" : "+x"(bytes));
  const sse2::Bits half{bytes[0], bytes[1], bytes[2], bytes[3]};
  __builtin_memcpy(p, &half, sizeof half);
}

}  // namespace avx2

namespace avx512 {

using HalfOfBytes = char __attribute__((vector_size(32), may_alias, aligned(1)));

constexpr std::uint32_t first_shorts(Index count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

template <class T>
SOFIE_AVX512 inline void widen_to_shorts(Vec& to, const T* p, Index count) {
  const auto* const bytes = reinterpret_cast<const HalfOfBytes*>(p);
  Raw shorts;
  if constexpr (std::is_signed_v<T>) {
    __asm__("vpmovsxbw {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(shorts) : "m"(*bytes), "Yk"(first_shorts(count)));
  } else {
    __asm__("vpmovzxbw {%1, %0%{%2%}%{z%}|%0%{%2%}%{z%}, %1}" : "=v"(shorts) : "m"(*bytes), "Yk"(first_shorts(count)));
  }
  to.raw = shorts;
}
template <int half>
SOFIE_AVX512 inline Raw zipped(Raw a, Raw b) {
  Raw pairs;
  if constexpr (half == 0) __asm__("vpunpcklwd {%2, %1, %0|%0, %1, %2}" : "=v"(pairs) : "v"(a), "v"(b));
  if constexpr (half == 1) __asm__("vpunpckhwd {%2, %1, %0|%0, %1, %2}" : "=v"(pairs) : "v"(a), "v"(b));
  return pairs;
}
template <bool is_fused>
SOFIE_AVX512 inline void add_pair_products(Vec& sum, Raw a, Raw b) {
  Raw total = sum.raw;
  if constexpr (is_fused) __asm__("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(a), "v"(b));
  sum = is_fused ? Vec(total) : pinned(bits_add(sum, Vec(raw_pair_products(a, b))));
}
template <bool has_b, bool is_fused>
SOFIE_AVX512 inline void add_products(Vec (&sums)[2], const Vec& a, const Vec& a_weights, const Vec& b,
                                      const Vec& b_weights) {
  add_pair_products<is_fused>(sums[0], zipped<0>(a.raw, b.raw), zipped<0>(a_weights.raw, b_weights.raw));
  add_pair_products<is_fused>(sums[1], zipped<1>(a.raw, b.raw), zipped<1>(a_weights.raw, b_weights.raw));
}
SOFIE_AVX512 inline void store_rounded_bytes(void* p, const Vec (&x)[2], const Vec& shift, Index count) {
  Raw low = x[0].raw, high = x[1].raw;
  __asm__("vcvtps2dq %0, %0\n\tvcvtps2dq %1, %1\n\tvpackssdw {%1, %0, %0|%0, %0, %1}" : "+v"(low), "+v"(high));
  __asm__("vpmovwb {%1, %0%{%2%}|%0%{%2%}, %1}"
          : "+m"(*static_cast<HalfOfBytes*>(p))
          : "v"(pairs_add(Vec(low), shift).raw), "Yk"(first_shorts(count)));
}

}  // namespace avx512
#endif

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)
namespace neon {

template <class T>
inline void widen_to_shorts(Vec& to, const T* p, Index /*count*/) {
  if constexpr (std::is_signed_v<T>) return widen_pairs(to, reinterpret_cast<const std::int8_t*>(p));
  double bytes = 0;
  __builtin_memcpy(&bytes, p, sizeof bytes);
  __asm__("uxtl %0.8h, %1.8b" : "=w"(to.raw) : "w"(bytes));
}
template <bool has_b, bool is_fused>
inline void add_products(Vec (&sums)[2], const Vec& a, const Vec& a_weights, const Vec& b, const Vec& b_weights) {
  __asm__("smlal %0.4s, %1.4h, %2.4h" : "+w"(sums[0].raw) : "w"(a.raw), "w"(a_weights.raw));
  __asm__("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sums[1].raw) : "w"(a.raw), "w"(a_weights.raw));
  if constexpr (has_b) add_products<false, is_fused>(sums, b, b_weights, b, b_weights);
}
inline void store_rounded_bytes(void* p, const Vec (&x)[2], const Vec& shift, Index /*count*/) {
  Raw low = x[0].raw, high = x[1].raw;
  __asm__("fcvtns %0.4s, %0.4s\n\tfcvtns %1.4s, %1.4s\n\tuzp1 %0.8h, %0.8h, %1.8h" : "+w"(low), "+w"(high));
  Raw bytes = pairs_add(Vec(low), shift).raw;
  __asm__("xtn %0.8b, %0.8h" : "+w"(bytes));
  __builtin_memcpy(p, &bytes, 8);
}

}  // namespace neon
#endif

}  // namespace sofie_runtime
