// The two ways for a tile to multiply bytes, four terms in a step. Both are exact, so they give the same sums.
//
// The weights are signed. Beside what product/tile_sums.hpp asks for, each says how a word of the left side is staged.
#pragma once

#include "runtime_templates/product/strips.hpp"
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

  template <class V, int width>
  using Right = Strip<V, width>;
  /// Within a vector of packed weights.
  static constexpr Index place_of_byte(Index /*lanes*/, Index lane, Index term) { return 4 * lane + term; }

  template <class V>
  SOFIE_INLINE static V left(const Element* step) {
    return V::from_bits(word_at(step));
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

    SOFIE_INLINE friend Halves pinned(const Halves& x) { return x; }
  };

  template <class V, int width>
  struct Right : Strip<V, width> {
    using Strip<V, width>::Strip;

    SOFIE_INLINE Halves<V> at(Index k, int v) const {
      const auto* const bytes = reinterpret_cast<const std::int8_t*>(this->row(k) + v * V::lanes);
      Halves<V> weights;
      widen_pairs(weights.even, bytes);
      widen_pairs(weights.odd, bytes + 2 * V::lanes);
      return weights;
    }
  };
  static constexpr Index place_of_byte(Index lanes, Index lane, Index term) {
    return 2 * (term % 2 * lanes + lane) + term / 2;
  }

  template <class V>
  SOFIE_INLINE static Halves<V> left(const Element* step) {
    return {V::from_bits(word_at(step)), V::from_bits(word_at(step + 4))};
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

/// Runs `Kernel::run<Arithmetic, V>` with the faster of the two that the processor has.
template <class Kernel>
struct WithByteArithmetic {
  template <class V, class... Args>
  SOFIE_INLINE static void run(Args... args) {
    if constexpr (ByteDots::may_exist<V>)
      if (extensions_of<V>().byte_dots) return Kernel::template run<ByteDots, V>(args...);
    Kernel::template run<PairedBytes, V>(args...);
  }
};

}  // namespace sofie_runtime
