// Looks up each byte of a vector in a table of 256. A vector of n lanes holds 4 n bytes here.
#pragma once

#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

/// For x86's shuffle, which reads a piece of 16 entries, and gives 0 for an index whose top bit is set.
///
/// Adding a multiple of 16 to the low seven bits sets that bit for all that lie beyond a piece. So an index meets its
/// own piece and the later ones of its half. Each holds its difference from the next, and together they are the entry.
template <class V>
class TableInPieces {
 public:
  SOFIE_INLINE explicit TableInPieces(const std::uint8_t* entries) {
    V later[2] = {0.0F, 0.0F};
    for (int i = pieces - 1; i >= 0; --i) {
      V low, high;
      repeat_sixteen(low, entries + 16 * i);
      repeat_sixteen(high, entries + 16 * (pieces + i));
      const V change = bits_xor(low, high);
      high_[i] = bits_xor(high, later[0]);
      change_[i] = bits_xor(change, later[1]);
      later[0] = high;
      later[1] = change;
    }
  }

  SOFIE_INLINE V operator()(const V& x) const {
    V index = bits_and(x, V::from_bits(0x7f7f7f7fU));
    V high = shuffle_bytes(high_[pieces - 1], index), change = shuffle_bytes(change_[pieces - 1], index);
    SOFIE_UNROLL
    for (int i = pieces - 2; i >= 0; --i) {
      index = pinned(bits_add(index, V::from_bits(0x10101010U)));
      high = pinned(bits_xor(high, shuffle_bytes(high_[i], index)));
      change = pinned(bits_xor(change, shuffle_bytes(change_[i], index)));
    }
    return bits_xor(high, bits_and(change, shuffle_bytes(V::from_bits(0xffffffffU), x)));
  }

 private:
  static constexpr int pieces = 8;

  V high_[pieces], change_[pieces];  // The upper half of the table, and how the lower half differs from it.
};

/// For AVX-512 VBMI, whose permutation reads half of the table.
template <class V>
class TableInHalves {
 public:
  SOFIE_INLINE explicit TableInHalves(const std::uint8_t* entries) {
    for (int i = 0; i < 4; ++i) quarters_[i] = load_words<V>(entries + 64 * i);
  }

  SOFIE_INLINE V operator()(const V& x) const { return permute_bytes(quarters_, x); }

 private:
  V quarters_[4];
};

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
namespace avx2 {
#define SOFIE_TARGET SOFIE_AVX2

SOFIE_TARGET inline void repeat_sixteen(Vec& to, const std::uint8_t* p) {
  __asm__("vbroadcasti128 {%1, %0|%0, %1}" : "=x"(to.raw) : "m"(*reinterpret_cast<const SixteenBytes*>(p)));
}
SOFIE_TARGET inline Vec shuffle_bytes(const Vec& piece, const Vec& indices) {
  Raw found;
  __asm__("vpshufb {%2, %1, %0|%0, %1, %2}" : "=x"(found) : "x"(piece.raw), "x"(indices.raw));
  return Vec(found);
}

#undef SOFIE_TARGET
}  // namespace avx2

namespace avx512 {
#define SOFIE_TARGET SOFIE_AVX512

SOFIE_TARGET inline void repeat_sixteen(Vec& to, const std::uint8_t* p) {
  __asm__("vbroadcasti32x4 {%1, %0|%0, %1}" : "=v"(to.raw) : "m"(*reinterpret_cast<const SixteenBytes*>(p)));
}
SOFIE_TARGET inline Vec shuffle_bytes(const Vec& piece, const Vec& indices) {
  Raw found;
  __asm__("vpshufb {%2, %1, %0|%0, %1, %2}" : "=v"(found) : "v"(piece.raw), "v"(indices.raw));
  return Vec(found);
}
SOFIE_TARGET inline Vec permute_bytes(const Vec (&quarters)[4], const Vec& indices) {
  Raw found = indices.raw;
  std::uint64_t half = 0;
  // Each permutation replaces the indices of its own half, and leaves the other bytes.
  __asm__ volatile(
      "vpmovb2m {%0, %1|%1, %0}\n\t"
      "vpermi2b {%5, %4, %0%{%1%}|%0%{%1%}, %4, %5}\n\t"
      "knotq %1, %1\n\t"
      "vpermi2b {%3, %2, %0%{%1%}|%0%{%1%}, %2, %3}"
      : "+&v"(found), "=Yk"(half)
      : "v"(quarters[0].raw), "v"(quarters[1].raw), "v"(quarters[2].raw), "v"(quarters[3].raw));
  return Vec(found);
}

#undef SOFIE_TARGET
}  // namespace avx512
#endif

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__)
/// For Arm's `tbx`, which reads a quarter of the table from four consecutive registers, and skips other indices.
struct TableInQuarters {
  struct Quarter {
    std::uint8_t entries[64];
  };
  const std::uint8_t* entries;

  neon::Vec operator()(const neon::Vec& x) const {
    neon::Bits found{};
    SOFIE_UNROLL
    for (unsigned i = 0; i < 4; ++i)
      __asm__("ld1 {v28.16b-v31.16b}, %2\n\ttbx %0.16b, {v28.16b-v31.16b}, %1.16b"
              : "+w"(found)
              : "w"(x.bits() ^ (i * 0x40404040U)), "Q"(reinterpret_cast<const Quarter*>(entries)[i])
              : "v28", "v29", "v30", "v31");
    return neon::with_bits(found);
  }
};
#endif

}  // namespace sofie_runtime
