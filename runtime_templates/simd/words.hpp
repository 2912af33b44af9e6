// A vector's lanes as 32-bit words, each of which holds one integer, two of 16 bits or four bytes. All sums wrap.
#pragma once

#include "runtime_templates/simd/bytes.hpp"
#include "runtime_templates/simd/extensions.hpp"
#include "runtime_templates/simd/partial.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)

namespace sofie_runtime::sse2 {
#define SOFIE_TARGET

inline Raw raw_pair_products(Raw a, Raw b) {
  __asm__("pmaddwd {%1, %0|%0, %1}" : "+x"(a) : "x"(b));
  return a;
}
inline Raw raw_widen_pairs(const std::int8_t* p) {
  Raw pairs;
  __asm__("movq {%1, %0|%0, %1}\n\tpunpcklbw %0, %0\n\tpsraw {$8, %0|%0, 8}"
          : "=x"(pairs)
          : "m"(*reinterpret_cast<const EightBytes*>(p)));
  return pairs;
}

#include "runtime_templates/simd/words_body.inc"
#undef SOFIE_TARGET
}  // namespace sofie_runtime::sse2

namespace sofie_runtime::avx2 {
#define SOFIE_TARGET SOFIE_AVX2

SOFIE_TARGET inline Raw raw_pair_products(Raw a, Raw b) {
  Raw sums;
  __asm__("vpmaddwd {%2, %1, %0|%0, %1, %2}" : "=x"(sums) : "x"(a), "x"(b));
  return sums;
}
SOFIE_TARGET inline Vec byte_dots(const Vec& unsigned_bytes, const Vec& signed_bytes, const Vec& sum) {
  Raw total = sum.raw;
  __asm__("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(total) : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
  return Vec(total);
}
SOFIE_TARGET inline Raw raw_widen_pairs(const std::int8_t* p) {
  Raw pairs;
  __asm__("vpmovsxbw {%1, %0|%0, %1}" : "=x"(pairs) : "m"(*reinterpret_cast<const SixteenBytes*>(p)));
  return pairs;
}

#include "runtime_templates/simd/words_body.inc"
#undef SOFIE_TARGET
}  // namespace sofie_runtime::avx2

namespace sofie_runtime::avx512 {
#define SOFIE_TARGET SOFIE_AVX512

SOFIE_TARGET inline Raw raw_pair_products(Raw a, Raw b) {
  Raw sums;
  __asm__("vpmaddwd {%2, %1, %0|%0, %1, %2}" : "=v"(sums) : "v"(a), "v"(b));
  return sums;
}
SOFIE_TARGET inline Vec byte_dots(const Vec& unsigned_bytes, const Vec& signed_bytes, const Vec& sum) {
  Raw total = sum.raw;
  __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  return Vec(total);
}
SOFIE_TARGET inline Raw raw_widen_pairs(const std::int8_t* p) {
  using Bytes = char __attribute__((vector_size(32), may_alias));
  Raw pairs;
  __asm__("vpmovsxbw {%1, %0|%0, %1}" : "=v"(pairs) : "m"(*reinterpret_cast<const Bytes*>(p)));
  return pairs;
}

#include "runtime_templates/simd/words_body.inc"
#undef SOFIE_TARGET
}  // namespace sofie_runtime::avx512

#elif defined(SOFIE_GNU_VECTORS)

namespace sofie_runtime::neon {
#define SOFIE_TARGET

inline Raw raw_pair_products(Raw a, Raw b) {
  Raw low, high;
  __asm__("smull %0.4s, %2.4h, %3.4h\n\tsmull2 %1.4s, %2.8h, %3.8h\n\taddp %0.4s, %0.4s, %1.4s"
          : "=&w"(low), "=w"(high)
          : "w"(a), "w"(b));
  return low;
}
/// Both are signed. The instruction is given by its code, since an assembler takes its name only with -march.
inline Vec byte_dots(const Vec& a, const Vec& b, const Vec& sum) {
  Raw total = sum.raw;
  __asm__(
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n\t"
      ".set .Lsofie_v\\n, \\n\n\t.endr\n\t"
      ".inst 0x4e809400 | .Lsofie_%0 | (.Lsofie_%1 << 5) | (.Lsofie_%2 << 16)"
      : "+w"(total)
      : "w"(a.raw), "w"(b.raw));
  return Vec(total);
}
inline Raw raw_widen_pairs(const std::int8_t* p) {
  double bytes = 0;
  __builtin_memcpy(&bytes, p, sizeof bytes);
  Raw pairs;
  __asm__("sxtl %0.8h, %1.8b" : "=w"(pairs) : "w"(bytes));
  return pairs;
}

#include "runtime_templates/simd/words_body.inc"
#undef SOFIE_TARGET
}  // namespace sofie_runtime::neon

#endif

namespace sofie_runtime {

namespace words_detail {

inline std::uint32_t low_half(Scalar x) { return static_cast<std::uint32_t>(static_cast<std::int16_t>(x.bits())); }
inline std::uint32_t high_half(Scalar x) { return bits_shift_right(x, 16).bits(); }
inline Scalar of_halves(std::uint32_t low, std::uint32_t high) {
  return Scalar::from_bits((low & 0xffffU) | high << 16);
}

template <int distance>
struct Swapped {
  static constexpr int source(int lane) { return lane ^ distance; }
};

}  // namespace words_detail

// words_body.inc describes these.

inline Scalar bits_multiply(Scalar a, Scalar b) { return Scalar::from_bits(a.bits() * b.bits()); }
inline Scalar pairs_add(Scalar a, Scalar b) {
  using namespace words_detail;
  return of_halves(low_half(a) + low_half(b), high_half(a) + high_half(b));
}
inline Scalar pair_products(Scalar a, Scalar b) {
  using namespace words_detail;
  return Scalar::from_bits(low_half(a) * low_half(b) + high_half(a) * high_half(b));
}
inline void widen_pairs(Scalar& to, const std::int8_t* p) {
  to = words_detail::of_halves(static_cast<std::uint32_t>(p[0]), static_cast<std::uint32_t>(p[1]));
}
inline Scalar odd_unsigned_bytes(Scalar x) { return Scalar::from_bits(x.bits() >> 8 & 0x00ff00ffU); }

/// From any address.
inline std::uint32_t word_at(const void* p) {
  std::uint32_t word = 0;
  std::memcpy(&word, p, sizeof word);
  return word;
}

/// 0 < count <= lanes words from any address. The other lanes are zero.
template <class V>
SOFIE_INLINE V load_words(const void* p, Index count = V::lanes) {
  if constexpr (V::lanes <= 4) {
    if (V::lanes == 1 || count < V::lanes) {
      float words[V::lanes] = {};
      SOFIE_UNROLL
      for (int i = 0; i < V::lanes; ++i)
        if (i < count) std::memcpy(words + i, static_cast<const char*>(p) + 4 * i, 4);
      return V::load(words);
    }
  }
  return load_some<V>(static_cast<const float*>(p), count);
}

template <class V>
SOFIE_INLINE void store_words(void* p, const V& x, Index count = V::lanes) {
  if constexpr (V::lanes == 1) {
    std::memcpy(p, &x.raw, sizeof x.raw);
  } else if constexpr (V::lanes < 16) {
    if (count == V::lanes) return x.store(static_cast<float*>(p));
    float words[V::lanes];
    x.store(words);
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes - 1; ++i)
      if (i < count) std::memcpy(static_cast<char*>(p) + 4 * i, words + i, 4);
  } else {
    store_some(static_cast<float*>(p), x, count);
  }
}

template <class V, int distance = V::lanes / 2>
SOFIE_INLINE std::uint32_t sum_of_words(const V& x) {
  if constexpr (distance == 0) {
    return bit_cast<std::uint32_t>(x.first());
  } else {
    return sum_of_words<V, distance / 2>(bits_add(x, shuffled<words_detail::Swapped<distance>>(x, x)));
  }
}

}  // namespace sofie_runtime
