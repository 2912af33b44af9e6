// The two ways for a tile to multiply bytes, four terms in a step. Both are exact, so they give the same sums.
//
// The weights are signed. Beside what product/tile_sums.hpp asks for, each says how a word of the left side is staged.
#pragma once

#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

/// With the processor's own instruction: see simd/extensions.hpp.
struct ByteDots {
  using Element = std::uint8_t;

#if defined(__aarch64__)
  static constexpr bool takes_signed = true;
#else
  static constexpr bool takes_signed = false;
#endif
  static constexpr bool has_own_terms = false;
  static constexpr Index step_bytes = 4;

  template <class V>
  static constexpr bool may_exist = V::lanes == 16 || (V::lanes == 8 && assembles_avx2_byte_dots) ||
                                    (V::lanes == 4 && takes_signed);
  template <class V>
  static constexpr int tallest(int width) {
    return 8 * width + width < V::registers ? 8 : 6;
  }

  template <class V>
  SOFIE_INLINE static V left(const Element* step) {
    return V::from_bits(word_at(step));
  }
  template <class V>
  SOFIE_INLINE static V right(const V& packed) {
    return packed;
  }
  template <class V>
  SOFIE_INLINE static V add(const V& left, const V& right, const V& sum) {
    return byte_dots(left, right, sum);
  }

  template <class V>
  SOFIE_INLINE static void stage(Element* to, const V& words) {
    store_words(to, words);
  }
  template <class V>
  SOFIE_INLINE static V add_bytes(const V& words, const V& sum) {
    return add(words, V::from_bits(0x01010101U), sum);
  }
};

/// With products of 16-bit numbers, which cannot saturate as those of bytes do. By Winograd's rule of 1968,
///
///     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1,
///
/// half of the products become additions, of which processors can do more at once. The last two terms belong to one
/// row and to one column, so they are summed only once.
struct PairedBytes {
  using Element = std::uint8_t;

  static constexpr bool takes_signed = false, has_own_terms = true;
  static constexpr Index step_bytes = 8;

  template <class V>
  static constexpr int tallest(int /*width*/) {
    return 4;
  }

  template <class V>
  struct Halves {
    V even, odd;
  };

  template <class V>
  SOFIE_INLINE static Halves<V> left(const Element* step) {
    return {V::from_bits(word_at(step)), V::from_bits(word_at(step + 4))};
  }
  template <class V>
  SOFIE_INLINE static Halves<V> right(const V& packed) {
    return {even_signed_bytes(packed), odd_signed_bytes(packed)};
  }
  template <class V>
  SOFIE_INLINE static V add(const Halves<V>& left, const Halves<V>& right, const V& sum) {
    return pinned(bits_add(sum, pair_products(pairs_add(left.even, right.odd), pairs_add(left.odd, right.even))));
  }

  template <class V>
  SOFIE_INLINE static void stage(Element* to, const V& words) {
    const Halves<V> x = halves(words);
    if constexpr (V::lanes == 1) {
      store_words(to, x.even);
      store_words(to + 4, x.odd);
    } else {
      store_words(to, shuffled<InTurns<V::lanes, 0>>(x.even, x.odd));
      store_words(to + 4 * V::lanes, shuffled<InTurns<V::lanes, V::lanes / 2>>(x.even, x.odd));
    }
  }
  template <class V>
  SOFIE_INLINE static V add_bytes(const V& words, const V& sum) {
    const Halves<V> x = halves(words);
    return bits_add(sum, pair_products(pairs_add(x.even, x.odd), V::from_bits(0x00010001U)));
  }
  template <class V>
  SOFIE_INLINE static V own_terms(const V& words) {
    const Halves<V> x = halves(words);
    return pair_products(x.even, x.odd);
  }

 private:
  template <int lanes, int first>
  struct InTurns {
    static constexpr int source(int lane) { return lane % 2 * lanes + first + lane / 2; }
  };

  template <class V>
  SOFIE_INLINE static Halves<V> halves(const V& words) {
    return {bits_and(words, V::from_bits(0x00ff00ffU)), odd_unsigned_bytes(words)};
  }
};

}  // namespace sofie_runtime
